#include "schedule/cost.hpp"

#include <algorithm>
#include <limits>

namespace cyoffload::schedule {
namespace {

constexpr double kCoreHertz = 3e9;
constexpr double kCachedBytes = 1e6;       // What a core keeps from one launch to the next.
constexpr double kCacheBytes = 60e9;       // What it streams from there in a second.
constexpr double kCoreBytes = 15e9;        // What it streams from memory.
constexpr double kHostBytes = 90e9;        // What all of them do.
constexpr double kStagingBytes = 8e9;      // What one thread copies into pinned memory.
constexpr double kLaunchSeconds = 2.5e-5;  // An upload, a kernel and a download, all empty.
constexpr double kEntrySeconds = 5e-8;     // From the module to our code.

constexpr double kMostBytesPerCycle = 16;

// To set threads going and wait for them.
constexpr double kWakeSeconds = 1e-6, kWakeSecondsForEach = 3e-7;

// To allocate, clear and merge one element of a thread's copy.
constexpr double kCyclesPerCopiedElement = 10;

// Transfers and kernels run side by side, in pieces.
constexpr double kPiecesInTurn = 0.25;

// Start-up takes one thread from the CPU's work. However many there are, it may also delay exit.
constexpr double kLeastStartShare = 1.0 / 8;

Terms host_terms(const Demand& demand, double gain, int threads) {
  const double busy = std::clamp<double>(static_cast<double>(demand.trips), 1, threads);
  // A few accesses that data steers touch little of a large array.
  const double bytes =
      demand.scattered ? std::min(demand.bytes, kMostBytesPerCycle * demand.cycles) : demand.bytes;
  const double uncached = std::max(bytes - kCachedBytes * busy, 0.0);
  return {{threads > 1 ? kWakeSeconds + threads * kWakeSecondsForEach : 0,
           bytes / (kCacheBytes * busy) + uncached / std::min(kHostBytes, kCoreBytes * busy),
           demand.cycles / (kCoreHertz * gain * busy)}};
}

double known_or(double value, double guess) { return value > 0 ? value : guess; }

}  // namespace

Demand scaled(Demand demand, double factor) {
  demand.cycles *= factor;
  return demand;
}

double Terms::seconds() const {
  const auto [shorter, longer] = std::minmax(each[Moving], each[Computing]);
  return each[Fixed] + longer + in_turn * shorter;
}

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

Terms cpu_terms(const Demand& demand, int threads) {
  Terms terms = host_terms(demand, demand.vector_gain, threads);
  terms.each[Terms::Fixed] += kEntrySeconds;
  if (threads > 1) {
    terms.each[Terms::Fixed] += demand.copied_elements * kCyclesPerCopiedElement / kCoreHertz;
  }
  return terms;
}

Terms stock_terms(const Demand& demand, int threads) { return host_terms(demand, 1, threads); }

Terms device_terms(const Demand& demand, const Card& card, const Fit& fit) {
  return {{kLaunchSeconds, transfer_seconds(card, fit, demand.threads),
           kernel_seconds(demand, card, fit)},
          kPiecesInTurn};
}

double cpu_seconds(const Demand& demand) {
  return std::min(cpu_terms(demand, 1).seconds(), cpu_terms(demand, demand.threads).seconds());
}

double stock_seconds(const Demand& demand) {
  return stock_terms(demand, demand.stock_threads).seconds();
}

double kernel_seconds(const Demand& demand, const Card& card, const Fit& fit) {
  const double peak = demand.uses_doubles ? card.double_cycles : card.float_cycles;
  const double speed = std::min(peak, std::max(fit.parallelism, 1.0) * card.thread_cycles);
  return std::max(demand.cycles / speed, demand.bytes / card.memory_bytes);
}

double device_seconds(const Demand& demand, const Card& card, const Fit& fit) {
  return device_terms(demand, card, fit).seconds();
}

double transfer_seconds(const Card& card, const Fit& fit, int threads) {
  const auto [less, more] = std::minmax(fit.bytes_to_device, fit.bytes_to_host);
  const double bus = (more + kPiecesInTurn * less) / card.transfer_bytes;
  const double staging = (fit.bytes_to_device + fit.bytes_to_host) / (kStagingBytes * threads);
  return std::max(bus, staging);
}

bool only_streams(const Demand& demand) {
  return !demand.depends_on_data && !demand.scattered && demand.cycles < demand.bytes;
}

}  // namespace cyoffload::schedule
