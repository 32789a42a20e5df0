#include "schedule/estimate.hpp"

#include <algorithm>

namespace cyoffload::schedule {
namespace {

// How many times faster than the model a place may turn out to be.
constexpr double kHostDoubt = 3;
constexpr double kDeviceDoubt = 1.5;

// One launch that took longer than this, against the model, was probably held up.
constexpr double kBelievableRatio = 10;

// The share of a region's time that tries may lose: to learn a place, and to see if it has changed.
constexpr double kLearningShare = 0.05;
constexpr double kRetryShare = 0.02;

// What a device's first launch may spend on allocating its pools and raising its clocks.
constexpr double kWarmUpSeconds = 0.25;

}  // namespace

bool Estimate::worth_a_try(double best) const {
  // Even a try that loses nothing disturbs the caches.
  const double loss = std::max(expected - best, 0.2 * best);
  return hoped < 0.9 * best && loss <= waited * (samples < 2 ? kLearningShare : kRetryShare);
}

Estimate Estimator::estimate(Place place, double modelled, double guess, double doubt) const {
  const Forecast forecast = experience_->forecast(place, size_);
  const double expected = forecast.informed ? modelled * forecast.ratio : guess;
  double hoped = forecast.informed ? modelled * forecast.best_ratio : guess;
  if (forecast.samples < 2) hoped /= doubt;
  return {place, modelled, expected, hoped, forecast.samples, forecast.waited};
}

Estimate Estimator::at(Place place, double modelled) const {
  Estimate result = estimate(place, modelled, modelled, kHostDoubt);
  if (result.samples < 2 && !demand_.depends_on_data) {
    result.expected = std::min(result.expected, kBelievableRatio * modelled);
  }
  return result;
}

Estimate Estimator::on_cpu() const { return at(cpu_place(demand_.threads), cpu_seconds(demand_)); }

Estimate Estimator::as_stock(const Estimate& cpu) const {
  // What the model gets wrong about one loop on this host, it gets wrong about the other too.
  const double modelled = stock_seconds(demand_);
  const double guess = modelled * cpu.expected / cpu.modelled;
  // Our code may have gained nothing at all from vectors, or from threads.
  return estimate(stock_place(demand_.stock_threads), modelled, guess, 2 * kHostDoubt);
}

Estimate Estimator::on_device(Place place, const Card& card, const Fit& fit,
                              const Estimate& cpu) const {
  // Only the CPU's time tells how much work the data really asks for.
  Demand real = demand_;
  if (real.depends_on_data) real.cycles *= cpu.expected / cpu.modelled;
  const double guess = device_seconds(real, card, fit);
  Estimate result = estimate(place, device_seconds(demand_, card, fit), guess, kDeviceDoubt);
  // It may have been busy every time that it was measured.
  result.hoped = std::min(result.hoped, guess);
  return result;
}

void Estimator::learn(const Estimate& estimate, int64_t iterations, double seconds,
                      bool cold) const {
  if (iterations == 0) return;
  const double share = static_cast<double>(iterations) / static_cast<double>(demand_.trips);
  const double warm =
      cold ? std::clamp(estimate.expected * share, seconds - kWarmUpSeconds, seconds) : seconds;
  experience_->learn(estimate.place, size_, warm / (estimate.modelled * share), seconds);
}

}  // namespace cyoffload::schedule
