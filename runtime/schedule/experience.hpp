// What one region's launches really took, as ratios to the cost model's figures.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "schedule/cost.hpp"

namespace cyoffload::schedule {

// Names where a launch ran. It is the same in every process.
using Place = uint64_t;

inline Place cpu_place(int threads) { return 3 * static_cast<Place>(threads); }
inline Place stock_place(int threads) { return cpu_place(threads) + 1; }
inline Place inspected_place(int threads) { return cpu_place(threads) + 2; }
Place device_place(const device::Info& info);
// For the rounds of a scope, with their data kept on that device.
inline Place resident_place(Place device) { return device + 1; }

// For one launch on Arrays that are there already.
inline Place stored_place(Place device) { return device + 2; }

// Launches whose work is within a factor of two share their measurements.
int size_class(const Demand& demand);

struct Forecast {
  double ratio = 1;       // Expected time over the model's.
  double best_ratio = 1;  // The lowest ever seen.
  int samples = 0;        // At this size.
  bool informed = false;  // By this size, or one near it.
  double waited = 0;      // Seconds that launches of this size have since spent elsewhere.
};

// One process's accounts for a region. All but the last are seconds.
struct Ledger {
  double spent = 0;
  double missed = 0;    // What a GPU would have saved since one was last started.
  double debt = 0;      // Spent on fitting launches to GPUs, and not yet made up for.
  double lead = 0;      // Over stock Cython, by the launches that a GPU would have helped.
  double launches = 0;  // How many those were.
};

// Any thread may call any function.
class Experience {
 public:
  Forecast forecast(Place place, int size) const;
  void learn(Place place, int size, double ratio, double seconds);

  Ledger ledger() const;
  // Adds to one of its entries, which stops at 0.
  void book(double Ledger::*entry, double amount);

  std::string to_text() const;
  // Adds what an earlier process learned where this one knows nothing. Ignores malformed text.
  void recall(std::string_view text);

 private:
  struct Timing {
    Place place = 0;
    std::array<double, 3> latest{};  // Ratios, the newest first.
    double best = 0;
    int samples = 0;
    double tried_at = 0;  // On its size class's clock.

    double typical() const;
  };
  struct SizeClass {
    double clock = 0;  // Seconds that its launches have taken.
    std::vector<Timing> timings;
  };

  const Timing* find(Place place, int size) const;

  std::map<int, SizeClass> sizes_;
  Ledger ledger_;
};

}  // namespace cyoffload::schedule
