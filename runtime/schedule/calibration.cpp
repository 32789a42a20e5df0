#include "schedule/calibration.hpp"

#include <algorithm>
#include <cmath>

#include "schedule/lock.hpp"

namespace cyoffload::schedule {
namespace {

constexpr double kTellingShare = 0.6;

}  // namespace

// The median. The model has a vote too, which settles ties.
void Calibration::Poll::count() {
  if (votes.size() > kMostVotes) votes.resize(kMostVotes);
  std::vector<double> factors{1};
  for (const Vote& vote : votes) factors.push_back(vote.factor);
  std::ranges::sort(factors);
  factor = std::sqrt(factors[factors.size() / 2] * factors[(factors.size() - 1) / 2]);
}

Terms Calibration::corrected(Place place, Terms modelled) const {
  const auto lock = lock_books();
  if (const auto found = polls_.find(place); found != polls_.end()) {
    for (size_t term = 0; term < Terms::kCount; ++term) {
      modelled.each[term] *= found->second[term].factor;
    }
  }
  return modelled;
}

void Calibration::learn(Place place, uint64_t region, const Terms& modelled, double seconds) {
  const Terms known = corrected(place, modelled);
  const size_t term = std::ranges::max_element(known.each) - known.each.begin();
  if (known.each[term] < kTellingShare * known.seconds()) return;
  const double factor = known.each[term] / modelled.each[term] * seconds / known.seconds();
  const auto lock = lock_books();
  Poll& poll = polls_[place][term];
  std::erase_if(poll.votes, [&](const Poll::Vote& vote) { return vote.region == region; });
  poll.votes.insert(poll.votes.begin(), {region, factor});
  poll.count();
}

}  // namespace cyoffload::schedule
