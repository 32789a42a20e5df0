#include "schedule/cost.hpp"

#include <algorithm>
#include <limits>

namespace cyoffload::schedule {
namespace {

constexpr double kCoreHertz = 3e9;
constexpr double kCoreBytes = 12e9;      // What one core streams in a second.
constexpr double kHostBytes = 80e9;      // What all of them do.
constexpr double kStagingBytes = 8e9;    // What one thread copies into pinned memory.
constexpr double kWakeSeconds = 4e-6;    // To set threads going and wait for them.
constexpr double kLaunchSeconds = 5e-5;  // An upload, a kernel and a download, all empty.

// Start-up takes one thread from the CPU's work. However many there are, it may also delay exit.
constexpr double kLeastStartShare = 1.0 / 8;

double host_seconds(const Demand& demand, double gain, int threads) {
  const double busy = std::clamp<double>(static_cast<double>(demand.trips), 1, threads);
  const double arithmetic = demand.cycles / (kCoreHertz * gain * busy);
  const double memory = demand.bytes / std::min(kHostBytes, kCoreBytes * busy);
  return std::max(arithmetic, memory) + (threads > 1 ? kWakeSeconds : 0);
}

double known_or(double value, double guess) { return value > 0 ? value : guess; }

// Two jobs that run side by side, in pieces.
double overlapped(double a, double b) { return std::max(a, b) + 0.25 * std::min(a, b); }

}  // namespace

Card card_of(const device::Info& info) {
  // OpenCL does not say how wide a compute unit is: 8 lanes at Intel, 64 at AMD.
  const double lanes = info.kind == "cuda" || info.driven_by_cuda ? 128 : 32;
  const double hertz = known_or(info.clock_hz, 1e9);
  Card card;
  card.float_cycles = 0.6 * info.target.compute_units * lanes * hertz;
  card.double_cycles = card.float_cycles / known_or(info.float_to_double_speed, 16);
  card.thread_cycles = hertz / 5;
  card.memory_bytes = known_or(info.memory_bandwidth, info.shares_host_memory ? 40e9 : 300e9);
  // Cards with fast memory sit on fast buses.
  card.transfer_bytes = info.shares_host_memory
                            ? 20e9
                            : std::clamp(card.memory_bytes / 30, 8e9, kFastCard.transfer_bytes);
  return card;
}

Fit best_fit(const Demand& demand) {
  return {demand.bytes / 2, demand.bytes / 2, std::numeric_limits<double>::infinity()};
}

double start_cost(int threads, bool started, int kernels) {
  const double share = std::max(1.0 / threads, kLeastStartShare);
  return share * (kernels * kBuildSeconds + (started ? 0 : kStartSeconds));
}

double cpu_seconds(const Demand& demand) {
  return std::min(host_seconds(demand, demand.vector_gain, 1),
                  host_seconds(demand, demand.vector_gain, demand.threads));
}

double stock_seconds(const Demand& demand) { return host_seconds(demand, 1, demand.stock_threads); }

double kernel_seconds(const Demand& demand, const Card& card, const Fit& fit) {
  const double peak = demand.uses_doubles ? card.double_cycles : card.float_cycles;
  const double speed = std::min(peak, std::max(fit.parallelism, 1.0) * card.thread_cycles);
  return std::max(demand.cycles / speed, demand.bytes / card.memory_bytes);
}

double device_seconds(const Demand& demand, const Card& card, const Fit& fit) {
  return kLaunchSeconds +
         overlapped(transfer_seconds(card, fit, demand.threads), kernel_seconds(demand, card, fit));
}

double transfer_seconds(const Card& card, const Fit& fit, int threads) {
  const double bus = overlapped(fit.bytes_to_device, fit.bytes_to_host) / card.transfer_bytes;
  const double staging = (fit.bytes_to_device + fit.bytes_to_host) / (kStagingBytes * threads);
  return std::max(bus, staging);
}

bool only_streams(const Demand& demand) {
  return !demand.depends_on_data && !demand.scattered && demand.cycles < demand.bytes;
}

}  // namespace cyoffload::schedule
