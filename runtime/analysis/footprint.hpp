// The memory that a run of iterations needs on a device, and how it lies there.
#pragma once

#include <cstdint>
#include <vector>

#include "analysis/coverage.hpp"
#include "analysis/facts.hpp"

namespace cyoffload::analysis {

// Runs of contiguous bytes on a regular grid.
struct Box {
  struct Axis {
    int64_t count, stride;
    auto operator<=>(const Axis&) const = default;
  };
  int64_t start = 0;       // Of the first run, in bytes from the array's data.
  std::vector<Axis> axes;  // The slowest first. Strides may be negative.
  int64_t run = 0;

  int64_t bytes() const;
  auto operator<=>(const Box&) const = default;
};

struct Footprint {
  Box box;  // The device's buffer holds these runs, packed in order. It may be empty.
  // A place is at `origin + Σ index × stride + offset` in that buffer.
  int64_t origin = 0;
  std::vector<int64_t> strides;
  std::vector<bool> fixed;  // Which strides are the same for any iterations.
};

enum class WriteBack {
  None,
  All,     // Every byte of the box is written.
  Marked,  // The kernel sets one byte, zero before it runs, for each `mark_bytes` that it writes.
};

// How an array travels. It holds for every run of iterations of the launch.
struct Transfer {
  bool used = false;  // False for arrays that need no buffer: unused, local, scratch and twins.
  ir::ArrayId twin_of = -1;  // It is the same view as this earlier array, and shares its buffer.
  bool upload = false;
  WriteBack write_back = WriteBack::None;
  int mark_bytes = 0;
  bool moves = false;   // The footprint depends on which iterations run.
  bool packed = false;  // By index. Otherwise the buffer mirrors one run of the host's bytes.
  // The bounds of the footprint, for `footprint` to use: along each axis if packed, else in bytes.
  std::vector<Range> whole;
  int moving_axis = -1;
  int tapering_axis = -1;  // Another, of which early or late iterations need little: a triangle's.
  std::optional<Section> written;  // With WriteBack::All: what one iteration writes.
  int alignment = 1;
  Box filled;  // For an array that stays on the device, with WriteBack::All: what a launch writes.
};

struct Transfers {
  std::vector<Transfer> arrays;
  std::string obstacle;  // Why no device can be given the memory, or empty.
};

Transfers plan_transfers(const Facts& facts);

// For iterations begin to end - 1.
Footprint footprint(const Facts& facts, const Transfers& transfers, ir::ArrayId array,
                    int64_t begin, int64_t end);

}  // namespace cyoffload::analysis
