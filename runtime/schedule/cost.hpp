// What a launch should take on each kind of hardware, before anything has been measured.
#pragma once

#include <cstdint>

#include "device/device.hpp"

namespace cyoffload::schedule {

// What one launch asks for.
struct Demand {
  int64_t trips = 0;
  double cycles = 0;  // Of the original loop, on one core.
  double bytes = 0;   // Of host memory that it touches.
  bool depends_on_data = false;
  bool uneven = false;     // Iterations differ in cost, or may.
  bool scattered = false;  // Data picks some addresses, so cache misses may take most of its time.
  bool uses_doubles = false;
  bool order_matters = false;  // It has a float reduction, whose bits depend on how it is cut up.
  double vector_gain = 1;      // Of our CPU code over the original loop.
  int threads = 1;             // That our code may use.
  int stock_threads = 1;       // That the original loop may safely use.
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

double cpu_seconds(const Demand& demand);
double stock_seconds(const Demand& demand);
double kernel_seconds(const Demand& demand, const Card& card, const Fit& fit);
double device_seconds(const Demand& demand, const Card& card, const Fit& fit);
double transfer_seconds(const Card& card, const Fit& fit, int threads);

// Whether it does so little with each byte that copying the byte anywhere costs more.
bool only_streams(const Demand& demand);

}  // namespace cyoffload::schedule
