#include "schedule/estimate.hpp"

#include <algorithm>
#include <cmath>

#include "schedule/ways.hpp"

namespace cyoffload::schedule {
namespace {

// How many times faster than the model a place may turn out to be.
constexpr double kHostDoubt = 3;
constexpr double kDeviceDoubt = 2;

// One launch that took longer than this, against the model, was probably held up.
constexpr double kBelievableRatio = 10;

// The share of a region's time that tries may lose: to learn a place, to see if one that has been
// faster is so again, and to see if any other has changed.
constexpr double kLearningShare = 0.05;
constexpr double kRetryShare = 0.015, kRetryShareOnHost = 0.005;
constexpr double kChangeShare = 0.002;
// A hiccup may be all that made a place lose, so its first trials come sooner: they get this share,
// and are taken to lose no more than so many launches. Each in vain changes both by the factor.
constexpr double kFirstTrialShare = 0.1, kFirstTrialLaunches = 10, kBackOff = 3;
constexpr double kHiccupFactor = 1.3;  // One that lost by less has simply lost.

// As if each size had already run this long, so that short launches settle within a few dozen.
constexpr double kHeadStartSeconds = 1e-3;

// What the first lap of a trial may lose to cold caches, and to threads that must wake or start.
constexpr double kColdSeconds = 2e-3;

// What a device's first launch may spend on allocating its pools and raising its clocks.
constexpr double kWarmUpSeconds = 0.25;

// Even a try that loses nothing disturbs the caches.
double loss_of_a_try(const Estimate& estimate, double best) {
  return std::max(estimate.expected - best, 0.2 * best);
}

bool promising(double seconds, double best) { return seconds < 0.9 * best; }

double allowance(const Forecast& record) {
  return record.samples < 2 ? kLearningShare * (record.waited + kHeadStartSeconds)
                            : kRetryShare * record.waited;
}

}  // namespace

bool Estimate::on_trial(double best) const {
  const Trial& trial = record.trial;
  return trial.place == place &&
         trial.latest_seconds < 2 * best + (trial.laps == 1 ? kColdSeconds : 0);
}

bool Estimate::worth_a_try(double best) const {
  return promising(hoped, best) && loss_of_a_try(*this, best) <= allowance(record);
}

bool Estimator::tries(const Estimate& estimate, double best, bool on_same_host) const {
  if (estimate.on_trial(best)) return true;
  const Forecast& record = estimate.record;
  const double most_laps = estimate.expected < 2 * best ? Trial::kLaps : 2;
  const double laps = std::clamp(Trial::kLongestSeconds / estimate.expected, 1.0, most_laps);
  double loss = laps * loss_of_a_try(estimate, best);
  double allowed = kChangeShare * record.waited;
  if (promising(estimate.hoped, best)) {
    if (record.samples < 3 || estimate.expected > kHiccupFactor * best) {
      const double patience = std::pow(kBackOff, record.trials);
      loss = std::min(loss, kFirstTrialLaunches * patience * best);
      allowed = std::max(allowed, kFirstTrialShare / patience * record.waited);
    }
    if (!on_same_host || record.samples < 2) {
      allowed = std::max(allowed, allowance(record));
    } else if (promising(estimate.modelled * record.best_ratio, best)) {
      allowed = std::max(allowed, kRetryShareOnHost * record.waited);
    }
  }
  if (loss > allowed) return false;
  experience_->begin_trial(estimate.place, size_);
  return true;
}

Estimate Estimator::at(Place place, double modelled, double guess, double doubt) const {
  const Forecast record = experience_->forecast(place, size_);
  const double expected = record.informed ? modelled * record.ratio : guess;
  double hoped =
      record.informed ? modelled * std::min(record.best_ratio, record.nearby_ratio) : guess;
  if (record.samples < 2) hoped /= doubt;
  return {place, modelled, expected, hoped, record};
}

Estimate Estimator::at(Place place, double modelled) const {
  Estimate result = at(place, modelled, modelled, kHostDoubt);
  if (result.record.samples < 2 && !demand_.depends_on_data) {
    result.expected = std::min(result.expected, kBelievableRatio * modelled);
  }
  return result;
}

Estimate Estimator::on_cpu() const { return Ways(*this, Ways::OnlyOurs).ours(); }

Estimate Estimator::on_device(Place place, const Card& card, const Fit& fit,
                              const Estimate& cpu) const {
  const Demand real = demand_.depends_on_data ? scaled(demand_, work_shown(cpu)) : demand_;
  const Terms terms = device_terms(demand_, card, fit);
  const Terms likely = device_terms(real, card, fit);
  Estimate result =
      at(place, terms.seconds(), experience_->calibrated(place, likely).seconds(), kDeviceDoubt);
  // It may have been busy every time that it was measured.
  result.hoped = std::min(result.hoped, likely.seconds());
  result.terms = terms;
  return result;
}

void Estimator::learn(const Estimate& estimate, int64_t iterations, double seconds,
                      bool cold) const {
  if (iterations == 0) return;
  const double share = static_cast<double>(iterations) / static_cast<double>(demand_.trips);
  const double warm =
      cold ? std::clamp(estimate.expected * share, seconds - kWarmUpSeconds, seconds) : seconds;
  const double typical =
      experience_->learn(estimate.place, size_, warm / (estimate.modelled * share), seconds);
  // Where data decides the work or the addresses, the loop says more than the machine.
  if (typical > 0 && estimate.terms.seconds() > 0 && !demand_.depends_on_data &&
      !demand_.scattered) {
    experience_->calibrate(estimate.place, estimate.terms, typical * estimate.modelled);
  }
}

void Estimator::count(const Estimate& estimate, int launches) const {
  experience_->spend(estimate.place, size_, launches * estimate.expected);
}

}  // namespace cyoffload::schedule
