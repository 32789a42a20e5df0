// Watches an unpinned scope go round, and decides when its data should move to a GPU.
//
// A round lasts from one launch of the scope's leader, its first sizeable region, to the next.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "launch/mirrors.hpp"
#include "launch/runtime.hpp"
#include "schedule/stay.hpp"

namespace cyoffload::launch {

// What is known of a scope's rounds. It passes from one run of the scope to the next.
struct Round {
  std::vector<std::shared_ptr<Analysed>> launches;
  double bytes = 0, bytes_written = 0;
  std::array<double, 2> seconds{};  // Of the latest two that did not stay on a GPU, or 0.
  double in_a_row = 0;              // How many there last were before the host looked.
};

// Whether a launch is large enough to lead a scope.
bool may_lead(Runtime& runtime, const Analysed& analysed, const cyoffload_call& call);

class Rounds {
 public:
  Rounds(Runtime& runtime, Loaded& leader) : runtime_(runtime), leader_(leader) {}

  // Where this launch should stay, or null.
  Member* place(const Loaded& loaded, const std::shared_ptr<Analysed>& analysed,
                const cyoffload_call& call);
  // Call one of these once the host's memory is current.
  void interrupt();
  void end();

  // They differ too much, or are too often interrupted, to be worth watching.
  bool irregular() const;

 private:
  struct Staying {
    Member* member;
    schedule::Stay stay;
    schedule::Estimator estimator;
    double parallelism;
    Clock::time_point start;
  };

  void end_stay();
  void close_round();
  void note(const std::shared_ptr<Analysed>& analysed, const cyoffload_call& call);
  double rounds_left(const cyoffload_call& call) const;
  void decide(const cyoffload_call& call);

  Runtime& runtime_;
  Loaded& leader_;
  Round known_ = leader_.round() ? *leader_.round() : Round();

  // The round in progress. It is not timed if it was interrupted.
  std::vector<std::shared_ptr<Analysed>> launches_;
  std::vector<Stretch> touched_, written_;
  std::optional<Clock::time_point> start_;

  double begun_ = 0, in_a_row_ = 0;
  bool interrupted_ = false;
  int surprises_ = 0;  // Rounds in a row that were not like the one before.
  Clock::time_point next_decision_;
  double saving_ = 0;  // In each round, by a GPU that is not ready.
  std::optional<Staying> staying_;
};

}  // namespace cyoffload::launch
