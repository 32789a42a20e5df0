#include "schedule/stay.hpp"

#include <algorithm>
#include <limits>

namespace cyoffload::schedule {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();
constexpr double kSettlingSeconds = 2e-4;   // To set up buffers, and to wait at the end.
constexpr double kQueuedSeconds = 6e-6;     // For each launch.
constexpr double kSavingForFitting = 5e-3;  // The same.
constexpr double kStayMargin = 0.9;

Estimate estimate_on(const Gpu& gpu, double parallelism, const Stay& stay,
                     const Estimator& estimator) {
  const Terms terms = stay.terms(gpu.card, parallelism);
  const double modelled = terms.seconds();
  Estimate estimate = estimator.at(resident_place(gpu.place), modelled);
  if (!estimate.record.informed) {
    estimate.expected = estimator.experience().calibrated(gpu.place, terms).seconds();
  }
  // It may have been busy every time that it was measured.
  estimate.hoped =
      estimate.record.informed ? std::min(estimate.hoped, modelled) : estimate.expected;
  return estimate;
}

double to_beat(const Stay& stay) { return kStayMargin * stay.apart_seconds * stay.rounds; }

bool repays(const Estimator& estimator, double saving, double cost) {
  return saving > 0 && estimator.experience().ledger().repays(saving, cost);
}

struct Comparison {
  Choice choice;
  std::optional<int> to_start;
};

Comparison compare(const Stay& stay, const Estimator& estimator, Gpus& gpus) {
  const std::span<const Gpu> listed = *gpus.listed();
  Comparison found;
  double best = to_beat(stay);
  for (int index = 0; index < std::ssize(listed); ++index) {
    if (!gpus.fitted(index)) {
      const double at_most = best - estimate_on(listed[index], kUnlimited, stay, estimator).hoped;
      if (!repays(estimator, at_most, kSavingForFitting * stay.launches)) {
        found.choice.saving = std::max(found.choice.saving, at_most);
        continue;
      }
    }
    const std::optional<Standing> standing = gpus.standing(index);
    if (!standing) continue;
    const double parallelism = standing->fit.parallelism;
    const Estimate estimate = estimate_on(listed[index], parallelism, stay, estimator);
    const double saving = best - estimate.expected;
    if (standing->ready &&
        (saving > 0 || (estimate.record.informed && estimator.tries(estimate, best)))) {
      found = {{index, parallelism}};
      best = std::min(best, estimate.expected);
    } else if (!standing->ready && saving > found.choice.saving) {
      const double cost = start_cost(stay.round.threads, standing->started, stay.launches);
      found.choice.saving = saving;
      if (repays(estimator, saving, cost)) found.to_start = index;
    }
  }
  return found;
}

}  // namespace

Terms Stay::terms(const Card& card, double parallelism) const {
  // Only the time so far tells how much work the data really asks for.
  Demand real = round;
  if (real.depends_on_data) real.cycles *= apart_seconds / cpu_seconds(round);
  const double kernels = kernel_seconds(real, card, {.parallelism = parallelism});
  const double transfers = transfer_seconds(card, {.bytes_to_device = bytes}, round.threads) +
                           transfer_seconds(card, {.bytes_to_host = bytes_written}, round.threads);
  return {{kSettlingSeconds + rounds * launches * kQueuedSeconds, transfers, rounds * kernels}, 1};
}

Choice choose_stay(const Stay& stay, const Estimator& estimator, Gpus& gpus) {
  const double at_most = to_beat(stay) - stay.terms(kFastCard, kUnlimited).seconds();
  if (at_most <= 0) return {};
  if (!gpus.listed()) {
    if (repays(estimator, at_most, kListingSeconds) && !gpus.working()) {
      gpus.list([=](Gpus& listed) { return compare(stay, estimator, listed).to_start; });
    }
    return {.saving = at_most};
  }
  const auto [choice, to_start] = compare(stay, estimator, gpus);
  if (to_start && !gpus.working()) {
    gpus.prepare(*to_start);
    estimator.experience().book(&Ledger::missed, -kUnlimited);
  }
  return choice;
}

void learn_stay(const Stay& stay, const Estimator& estimator, const Gpu& gpu, double parallelism,
                double seconds, bool cold) {
  const Estimate estimate = estimate_on(gpu, parallelism, stay, estimator);
  estimator.learn(estimate, estimator.demand().trips, seconds, cold);
}

}  // namespace cyoffload::schedule
