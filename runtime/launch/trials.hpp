// Tries other kernels on real launches, once a kernel has run for long enough to pay for compiling
// them, and keeps the fastest. All give the same results.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "launch/programs.hpp"

namespace cyoffload::launch {

class Background;

struct TrialSettings {
  Background* background = nullptr;  // Compiles the rivals. Without it there are no trials.
  std::filesystem::path cache;       // Holds the history, which remembers each winner.
  double patience = 0.5;             // The seconds that a kernel runs, in all, before its trials.
};

device::Source source_of(const compile::Kernel& kernel);

// For launches with the same facts on one device. Any thread may use it.
class Trials {
 public:
  struct Entrant {
    compile::Kernel kernel;
    std::shared_ptr<const device::Program> program;
    std::unique_ptr<device::Timing> timing;  // Of a run that may not have ended.
    double seconds = 0;                      // The least so far.
    int runs = 0;
  };
  using Maker = std::function<compile::Kernel(compile::Mapping)>;
  using Binder = std::function<std::vector<device::Argument>(const compile::Kernel&)>;

  Trials(const TrialSettings& settings, Programs& programs, const device::Info& device,
         Entrant favourite, Maker make, int64_t trips);

  // Queues all the iterations, with the kernel whose turn it is.
  void launch(device::Queue& queue, const Binder& arguments_for);

 private:
  enum class Phase { Timing, Recalling, Waiting, Building, Racing, Settled };

  void advance();
  void recall();
  void enter(const std::vector<compile::Mapping>& mappings);
  void build();
  Entrant* next_to_time();
  void settle();
  std::string key() const;

  const TrialSettings& settings_;
  Programs& programs_;
  const device::Info& device_;
  const Maker make_;
  const int64_t trips_;

  std::mutex mutex_;
  Phase phase_ = Phase::Timing;
  std::vector<Entrant> entrants_;  // The first runs when no other is being timed.
  int64_t launches_ = 0;
  bool recalled_ = false;  // The only rival is an earlier process's winner.
  std::shared_ptr<std::atomic<bool>> built_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace cyoffload::launch
