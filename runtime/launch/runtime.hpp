// Everything that the runtime keeps. Any thread may call any function, with or without the GIL.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "cpu/pool.hpp"
#include "launch/background.hpp"
#include "launch/fleet.hpp"
#include "launch/loaded.hpp"
#include "launch/storages.hpp"
#include "schedule/watch.hpp"

namespace cyoffload::launch {

struct Options {
  schedule::Pin pin;
  bool log = false;
  int32_t instruction_set = CYOFFLOAD_BASELINE;
  int64_t device_memory = std::numeric_limits<int64_t>::max();
  std::filesystem::path cache;
  std::string mistake;  // What is wrong with a variable, or empty. Its default then holds.

  static Options from_environment();
};

struct Runtime {
  Runtime(Options options, Fleet::Lister list_devices, std::function<bool()> might_have_gpu);

  // Throws schedule::NoSuchDevice if the environment has a mistake.
  void check_options() const;

  // These throw schedule::NoSuchDevice.
  void check_pin(schedule::Pin pin);
  void enter_pin(std::string_view name, bool strict);

  // The runtime holds on to `module`, and `module` to the runtime.
  Loaded& load(cyoffload_region& module);

  // Once, and only if the region has enough work to make up for it.
  void load_history(Loaded& region, const schedule::Demand& demand);

  // Saves history, and waits for drivers that are starting. Later launches run on the CPU.
  void shut_down();
  void save_history();

  const Options options;
  schedule::Watch watch;
  cpu::Pool pool;
  Fleet fleet;
  Storages storages;
  schedule::Calibration calibration;
  std::atomic<bool> calibration_loaded = false;
  std::vector<std::unique_ptr<Loaded>> regions;
  std::atomic<bool> warned = false;  // Of a mistake that could not be raised.
  Background background{pool};       // Last, as its job uses the rest.
};

}  // namespace cyoffload::launch
