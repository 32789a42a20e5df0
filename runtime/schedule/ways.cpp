#include "schedule/ways.hpp"

#include <algorithm>
#include <tuple>

namespace cyoffload::schedule {
namespace {

// How many times faster than a guess a way may be: vectors, or threads, may gain nothing at all.
constexpr double kDoubt = 6;

// Threads never take longer to wake, unless the machine is held up. Stock Cython then waits too.
constexpr double kLongestWake = 1e-3;

// A launch on one thread that once took this long may do so again, as its data decides.
constexpr double kSurpriseSeconds = 5e-3;

// The way to our code and back, which lies outside what is timed.
constexpr double kUntimedSeconds = 1.5e-7;

// What a process's first launch on threads loses to starting them, spread over a few launches.
constexpr double kStartingThreadsSeconds = 2e-5;

}  // namespace

double work_shown(const Estimate& host) {
  const double fixed = host.terms.each[Terms::Fixed];
  return std::max(host.expected - fixed, 0.1 * host.expected) / (host.modelled - fixed);
}

Ways::Ways(const Estimator& estimator, Which which) {
  const Demand& demand = estimator.demand();
  offer(estimator, cpu_place(demand.threads), cpu_terms(demand, demand.threads));
  if (demand.threads > 1 && !demand.threads_matter) {
    offer(estimator, cpu_place(1), cpu_terms(demand, 1));
  }
  // The original loop sums in another order.
  if (which == All && !demand.order_matters) {
    const int threads = demand.stock_threads;
    offer(estimator, stock_place(threads), stock_terms(demand, threads));
    if (threads > 1 && !demand.depends_on_data) {
      offer(estimator, stock_place(1), stock_terms(demand, 1));
    }
  }
  guess_from_the_measured(demand);
  for (Estimate& way : std::span(ways_.data(), count_)) {
    if (!is_original(way.place)) way.expected += kUntimedSeconds;
  }
  for (size_t index = 1; index < count_; ++index) {
    const Estimate& way = ways_[index];
    if (!may_lead(way, demand)) continue;
    if (way.expected < best().expected) best_ = index;
    if (!is_original(way.place)) best_of_ours_ = best_;
  }
}

void Ways::offer(const Estimator& estimator, Place way, const Terms& terms) {
  const Demand& demand = estimator.demand();
  Estimate& estimate = ways_[count_++] = estimator.at(way, terms.seconds());
  estimate.terms = terms;
  if (!estimate.record.informed) {
    estimate.expected = estimator.experience().calibrated(way, terms).seconds();
  }
  // It may have run cold, or been held up, every time that it was measured.
  if (!demand.depends_on_data) estimate.hoped = std::min(estimate.hoped, estimate.modelled);
  const double longest = estimate.modelled * estimate.record.worst_ratio;
  if (demand.depends_on_data && demand.threads > 1 && on_one_thread(way) && estimate.measured() &&
      longest > kSurpriseSeconds) {
    estimate.expected = estimate.hoped = longest;
  }
}

// What the model gets wrong about the loop one way, it gets wrong the other ways too.
void Ways::guess_from_the_measured(const Demand& demand) {
  const auto known = std::ranges::max_element(offered(), {}, [](const Estimate& way) {
    return std::tuple(way.record.informed, std::min(way.record.samples, 2), -way.expected);
  });
  const bool informed = known->record.informed;
  // Most of a short launch on threads may have gone on waking them.
  const bool only_woke = !on_one_thread(known->place) && known->expected < kLongestWake;
  for (Estimate& way : std::span(ways_.data(), count_)) {
    const double fixed = way.terms.each[Terms::Fixed], work = way.modelled - fixed;
    const double guess = informed ? fixed + work * work_shown(*known) : way.expected;
    if (!way.record.informed) {
      const bool mostly_woke = known->expected < 5 * known->terms.each[Terms::Fixed];
      way.expected = mostly_woke ? std::min(guess, 2 * known->expected + way.modelled) : guess;
      way.hoped = (only_woke ? std::min(guess, way.modelled) : guess) / kDoubt;
      if (demand.stock_threads == 1 && !on_one_thread(way.place)) {
        way.expected += kStartingThreadsSeconds;
      }
    } else if (way.place == cpu_place(demand.threads)) {
      way.hoped = std::min(way.hoped, guess);
    }
  }
}

bool Ways::may_lead(const Estimate& way, const Demand& demand) const {
  if (is_original(way.place)) {
    if (!way.record.informed) return false;
    if (way.place == stock_place(demand.stock_threads)) return true;
  }
  if (demand.depends_on_data && !way.measured()) return false;
  return way.expected < kLongestWake || demand.stock_threads == 1;
}

// Our code on all threads may have lost only to a hiccup.
const Estimate& Ways::most_hopeful() const {
  return ways_[0].hoped < best().hoped ? ways_[0] : best();
}

const Estimate* Ways::original(int threads) const {
  const auto found = std::ranges::find(offered(), stock_place(threads), &Estimate::place);
  return found == offered().end() ? nullptr : &*found;
}

const Estimate& Ways::choose(const Estimator& estimator) const {
  const double to_beat = best().expected;
  for (const Estimate& way : offered()) {
    if (way.on_trial(to_beat)) return way;
  }
  if (best().record.samples < 2) return best();
  for (const Estimate& way : offered()) {
    if (on_one_thread(way.place) && estimator.demand().stock_threads > 1 &&
        way.hoped > kLongestWake) {
      continue;
    }
    if (&way != &best() && estimator.tries(way, to_beat, true)) return way;
  }
  return best();
}

bool Ways::settled() const {
  const auto on_trial = [&](const Estimate& way) { return way.on_trial(best().expected); };
  return best().record.samples > 2 && std::ranges::none_of(offered(), on_trial);
}

}  // namespace cyoffload::schedule
