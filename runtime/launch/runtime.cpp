#include "launch/runtime.hpp"

#include "launch/storage.hpp"
#include "schedule/history.hpp"
#include "schedule/lock.hpp"

namespace cyoffload::launch {
namespace {

schedule::Pin pin_from_environment() try {
  const std::string name = device::environment("CYOFFLOAD_DEVICE");
  const bool blank = name.find_first_not_of(" \t") == std::string::npos;
  return blank ? schedule::Pin{} : schedule::parse_pin(name);
} catch (const schedule::NoSuchDevice& error) {
  throw schedule::NoSuchDevice(std::string("CYOFFLOAD_DEVICE: ") + error.what());
}

}  // namespace

Options Options::from_environment() {
  Options options;
  const auto read = [&](auto& option, auto from_environment) {
    try {
      option = from_environment();
    } catch (const std::invalid_argument& error) {
      options.mistake = error.what();
    }
  };
  read(options.instruction_set, usable_instruction_set);
  read(options.device_memory, DeviceRunner::memory_cap_from_environment);
  read(options.pin, pin_from_environment);
  const std::string log = device::environment("CYOFFLOAD_LOG");
  options.log = !log.empty() && log != "0";
  options.cache = device::cache_folder();
  return options;
}

Runtime::Runtime(Options given, Fleet::Lister list_devices, std::function<bool()> might_have_gpu)
    : options(std::move(given)),
      watch(options.pin, options.log, !options.mistake.empty()),
      fleet(std::move(list_devices), std::move(might_have_gpu), options.device_memory,
            {&background, options.cache}) {}

void Runtime::check_options() const {
  if (!options.mistake.empty()) throw schedule::NoSuchDevice(options.mistake);
}

void Runtime::check_pin(schedule::Pin pin) {
  check_options();
  if (!watch.switched_off()) fleet.find(pin);
}

void Runtime::enter_pin(std::string_view name, bool strict) {
  const schedule::Pin pin = schedule::parse_pin(name);
  check_pin(pin);
  watch.enter_pin(pin, strict);
}

Loaded& Runtime::load(cyoffload_region& module) {
  const std::atomic_ref slot(module.loaded);
  if (void* loaded = slot.load(std::memory_order_acquire)) return *static_cast<Loaded*>(loaded);
  auto fresh = std::make_unique<Loaded>(module, options.instruction_set, calibration);
  const auto lock = schedule::lock_books();
  if (!slot.load()) slot.store(regions.emplace_back(std::move(fresh)).get());
  return *static_cast<Loaded*>(slot.load());
}

void Runtime::load_history(Loaded& region, const schedule::Demand& demand) {
  if (region.load_history_if_it_pays(options.cache, demand) && !calibration_loaded.exchange(true)) {
    schedule::load_calibration(options.cache, calibration);
  }
}

void Runtime::shut_down() {
  save_history();
  try {
    synchronize(*this);  // A driver may crash if the process exits while it is at work.
  } catch (const device::Error&) {
    // Nobody asked for the results.
  }
  device::shut_down();
}

void Runtime::save_history() {
  const auto region_at = [&](size_t index) {
    const auto lock = schedule::lock_books();
    return index < regions.size() ? regions[index].get() : nullptr;
  };
  bool saved = false;
  for (size_t index = 0; Loaded* region = region_at(index); ++index) {
    saved |= region->save_history_if_it_pays(options.cache);
  }
  if (!saved) return;
  schedule::load_calibration(options.cache, calibration);  // Other processes may have added to it.
  schedule::save_calibration(options.cache, calibration);
  schedule::trim_history(options.cache);
}

}  // namespace cyoffload::launch
