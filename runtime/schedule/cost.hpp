// What a launch should take on each kind of hardware, before anything has been measured.
#pragma once

#include <array>
#include <cstdint>

#include "device/device.hpp"

namespace cyoffload::schedule {

// Names where a launch ran. It is the same in every process.
using Place = uint64_t;

// What one launch asks for.
struct Demand {
  int64_t trips = 0;
  double cycles = 0;  // Of the original loop, on one core.
  double bytes = 0;   // Of host memory that it touches.
  bool depends_on_data = false;
  bool uneven = false;     // Iterations differ in cost, or may.
  bool scattered = false;  // Data picks some addresses, so cache misses may take most of its time.
  bool uses_doubles = false;
  bool order_matters = false;   // It has a float reduction, whose bits depend on how it is cut up.
  double vector_gain = 1;       // Of our CPU code over the original loop.
  int threads = 1;              // That our code may use.
  int stock_threads = 1;        // That the original loop may safely use.
  double copied_elements = 0;   // That each of our threads accumulates apart, and that are merged.
  bool threads_matter = false;  // They are floats, so the number of threads shows in the result.
};

// With that many times the arithmetic.
Demand scaled(Demand demand, double factor);

// The parts of a launch's time, in seconds.
struct Terms {
  enum { Fixed, Moving, Computing };
  static constexpr size_t kCount = 3;

  std::array<double, kCount> each{};
  double in_turn = 0;  // The share of the shorter of the last two that the longer does not hide.

  double seconds() const;
};

// The speeds of a GPU, each per second.
struct Card {
  double float_cycles = 0, double_cycles = 0;  // With every lane busy.
  double thread_cycles = 0;                    // Of one thread.
  double memory_bytes = 0;
  double transfer_bytes = 0;
};

// Stands in for GPUs that have not been listed: if this one would not help, none is looked for.
inline constexpr Card kFastCard{2e13, 1e13, 4e8, 4e12, 45e9};

Card card_of(const device::Info& info);

// How a launch maps onto a GPU.
struct Fit {
  double bytes_to_device = 0, bytes_to_host = 0;
  double parallelism = 0;
};

// No real fit is better, and finding this one costs nothing.
Fit best_fit(const Demand& demand);

inline constexpr double kStartSeconds = 0.32;  // For a driver and its context.
inline constexpr double kBuildSeconds = 0.08;  // For one kernel.

// What must be in sight before devices are even listed.
inline constexpr double kListingSeconds = 0.02;

// What the CPU's work loses while the background makes a GPU ready.
double start_cost(int threads, bool started, int kernels);

Terms cpu_terms(const Demand& demand, int threads);
Terms stock_terms(const Demand& demand, int threads);
Terms device_terms(const Demand& demand, const Card& card, const Fit& fit);

double cpu_seconds(const Demand& demand);
double stock_seconds(const Demand& demand);
double kernel_seconds(const Demand& demand, const Card& card, const Fit& fit);
double device_seconds(const Demand& demand, const Card& card, const Fit& fit);
double transfer_seconds(const Card& card, const Fit& fit, int threads);

// Whether it does so little with each byte that copying the byte anywhere costs more.
bool only_streams(const Demand& demand);

}  // namespace cyoffload::schedule
