// How this machine differs from the cost model, as all regions together have found it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "schedule/cost.hpp"

namespace cyoffload::schedule {

// Any thread may call any function.
class Calibration {
 public:
  // The model's terms, at the speeds that `place` has shown.
  Terms corrected(Place place, Terms modelled) const;

  // A launch of `region` took `seconds`. It teaches only the term that takes most of its time.
  void learn(Place place, uint64_t region, const Terms& modelled, double seconds);

  std::string to_text() const;
  // Adds the votes of regions that this process has not run. Ignores malformed text.
  void recall(std::string_view text);

 private:
  // Each region has one vote, so that one odd loop cannot mislead all others.
  struct Poll {
    static constexpr size_t kMostVotes = 15;
    struct Vote {
      uint64_t region;
      double factor;
    };

    void count();

    std::vector<Vote> votes;  // The newest first.
    double factor = 1;
  };

  std::map<Place, std::array<Poll, Terms::kCount>> polls_;
};

}  // namespace cyoffload::schedule
