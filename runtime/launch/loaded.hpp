// What the runtime keeps for each region. Any thread may call any function.
#pragma once

#include <array>
#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "launch/analysed.hpp"
#include "launch/inspect.hpp"
#include "launch/routine.hpp"
#include "schedule/experience.hpp"
#include "schedule/pin.hpp"

namespace cyoffload::launch {

// The reason to give when a module holds something that this version does not know.
std::string for_newer_runtime(std::string_view sign);

struct Round;

// What a pass counts for. Nobody sees how many launches use it.
inline constexpr int kLaunchesInAPass = 16;

class Loaded {
 public:
  Loaded(cyoffload_region& module, int32_t instruction_set, schedule::Calibration& machine);

  const std::optional<schedule::Pin>& header_pin() const { return header_pin_; }

  // Why only the original loop can ever run. If it is not empty, use nothing below.
  const std::string& obstacle() const { return obstacle_; }

  const std::optional<Companion>& inspector() const { return inspector_; }
  const std::optional<Companion>& search() const { return search_; }
  int trips_slot() const { return trips_slot_; }

  // Null unless the facts of a recent launch still hold.
  std::shared_ptr<Analysed> recent(const ir::Value* arguments);
  std::shared_ptr<Analysed> analyse(const ir::Value* arguments);
  std::shared_ptr<Analysed> analyse_aside(const ir::Value* arguments) const;  // Not remembered.
  // Such facts depend on data, so they never count as recent.
  std::shared_ptr<Analysed> analyse_again(Analysed& first, const ir::Value* arguments,
                                          const analysis::Observed& observed);
  // What that gave for the same numbers, if the inspector reads no data. Else null.
  std::shared_ptr<Analysed> inspected_before(const Analysed& first,
                                             const ir::Value* arguments) const;

  // Whether an unpinned launch of this much work runs the original loop, on one thread.
  bool too_short(double cycles) const { return !work_.depends_on_data && cycles < tiny_cycles_; }
  // From now on all with less are too short, and the module does not ask.
  void raise_tiny_cycles(double cycles);
  // The same for a few milliseconds, for launches up to about this size.
  void grant_pass(double cycles);
  // Whether analysing, which has just taken that long, has lately taken much of all time.
  bool keeps_analysing(double seconds);
  Routines& routines() { return routines_; }

  bool has_results() const { return !results_.empty() || !region_.state.empty(); }
  // Takes the results from `variables`, which are indexed by VarId.
  void write_results(std::span<const ir::Value> variables, ir::Value* arguments) const;

  // The latest round of a scope that began with this region, or null.
  std::shared_ptr<const Round> round() const;
  void keep_round(std::shared_ptr<const Round> round);

  schedule::Experience& experience() { return experience_; }
  // Whether it did.
  bool load_history_if_it_pays(const std::filesystem::path& cache, const schedule::Demand& demand);
  bool save_history_if_it_pays(const std::filesystem::path& cache);

 private:
  void parse();

  cyoffload_region& module_;
  const int32_t instruction_set_;
  std::optional<schedule::Pin> header_pin_;
  std::string obstacle_;
  ir::Region region_;
  analysis::Work work_;
  std::optional<Companion> inspector_, search_;
  int trips_slot_ = -1;
  std::vector<std::pair<ir::VarId, int>> results_;  // With their slots.
  std::vector<std::shared_ptr<Analysed>> recent_;   // The latest used comes first.
  std::atomic<uint64_t> misses_ = 0;                // Short float sums that found no recent facts.
  std::shared_ptr<const Round> round_;
  std::atomic<double> tiny_cycles_;
  std::atomic<double> analysed_at_ = 0;
  Routines routines_;
  schedule::Experience experience_;
  std::atomic<bool> history_loaded_ = false;
};

}  // namespace cyoffload::launch
