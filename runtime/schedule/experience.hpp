// What one region's launches really took, as ratios to the cost model's figures.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "schedule/calibration.hpp"
#include "schedule/cost.hpp"

namespace cyoffload::schedule {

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

// A few launches in a row at a place that is not the best. One alone would find the caches cold,
// and threads asleep.
struct Trial {
  static constexpr int kLaps = 4;
  static constexpr double kLongestSeconds = 0.01;  // Longer launches do not feel that.

  Place place = 0;
  int laps = 0;
  double seconds = 0, latest_seconds = 0;
};

struct Forecast {
  double ratio = 1;  // Expected time over the model's.
  double best_ratio = 1, worst_ratio = 1;
  double nearby_ratio = 1;  // The lowest that is typical of a size near this one, or of it.
  int samples = 0;          // At this size.
  bool informed = false;    // By this size, or one near it.
  double waited = 0;        // Seconds that launches of this size have since spent elsewhere.
  int trials = 0;           // Since it was last the best.
  Trial trial;              // The one under way at this size, if it has a place.
};

// One process's accounts for a region. All but the last are seconds.
struct Ledger {
  double spent = 0;
  double missed = 0;    // What a GPU would have saved since one was last started.
  double fitting = 0;   // Spent on fitting launches to GPUs.
  double launches = 0;  // That a GPU would have helped.

  // In sight are the savings missed so far, the one at hand, and one more like it.
  bool repays(double saving, double cost) const { return missed + 2 * saving >= cost; }
};

// Any thread may call any function.
class Experience {
 public:
  Experience() = default;
  // It shares what it learns with the other regions of that machine.
  Experience(Calibration& machine, uint64_t region) : machine_(&machine), region_(region) {}

  Forecast forecast(Place place, int size) const;
  // Returns the typical ratio, or 0 if that can tell the machine's calibration nothing new.
  double learn(Place place, int size, double ratio, double seconds);
  // Counts launches that were not timed.
  void spend(Place place, int size, double seconds);
  void begin_trial(Place place, int size);

  Terms calibrated(Place place, const Terms& modelled) const;
  void calibrate(Place place, const Terms& modelled, double seconds);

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
    double typical = 0, best = 0;
    int samples = 0;
    double tried_at = 0;  // On its size class's clock.
    double worst = 0;     // In this process.
    int trials = 0;

    void add(double ratio);
  };
  struct SizeClass {
    double clock = 0;  // Seconds that its launches have taken.
    std::vector<Timing> timings;
    Trial trial;

    void count_lap(Timing& timing, double seconds);
  };

  const Timing* find(Place place, int size) const;

  Calibration* machine_ = nullptr;
  uint64_t region_ = 0;
  std::map<int, SizeClass> sizes_;
  Ledger ledger_;
};

}  // namespace cyoffload::schedule
