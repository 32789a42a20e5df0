#include "schedule/follow.hpp"

namespace cyoffload::schedule {
namespace {

constexpr double kHandingSeconds = 5e-6;   // To hand a kernel to the driver.
constexpr double kCrossingSeconds = 1e-5;  // For the smallest copy, or a wait.

// Other launches are likely to want the data where it is, so only a clear gain takes it away.
constexpr double kLeastGainSeconds = 3e-5, kLeastGainFactor = 1.5;

double crossing(const Card& card, double bytes, int threads) {
  return bytes > 0 ? kCrossingSeconds + transfer_seconds(card, {bytes}, threads) : 0;
}

}  // namespace

// What the host has seen it may have changed, so that goes back too.
double Streak::seconds_for_looks(const Card& card, int threads) const {
  return 2 * (looks * kCrossingSeconds + transfer_seconds(card, {bytes_seen}, threads));
}

double stored_seconds(const Demand& demand, const Card& card, const Fit& visitors) {
  return kHandingSeconds + crossing(card, visitors.bytes_to_device, demand.threads) +
         kernel_seconds(demand, card, visitors) +
         crossing(card, visitors.bytes_to_host, demand.threads);
}

bool follows_data(const Streak& streak, const Card& card, int threads, double cpu_seconds,
                  double device_seconds) {
  const double on_device =
      crossing(card, streak.newer_on_host, threads) +
      streak.launches * (device_seconds + streak.seconds_for_looks(card, threads));
  const double on_cpu = crossing(card, streak.newer_on_device, threads) +
                        streak.launches * (cpu_seconds + kLeastGainSeconds);
  const bool is_there = streak.newer_on_host <= streak.newer_on_device;
  return on_device < (is_there ? kLeastGainFactor : 1) * on_cpu;
}

}  // namespace cyoffload::schedule
