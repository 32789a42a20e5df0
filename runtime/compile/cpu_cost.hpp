// Rough costs of CPU code, by which to choose between ways to run a region.
#pragma once

#include <set>

#include "ir/region.hpp"

namespace cyoffload::compile {

// Cycles for the region, with guessed trip counts, if the loops in `widened` ran in SIMD lanes.
double estimate_cycles(const ir::Region& region, const std::set<ir::StmtId>& widened,
                       const std::set<ir::StmtId>& host_math);

// What decides how many copies of a widened loop's body pay.
struct Weight {
  int operations = 0;  // On vectors.
  int calls = 0;       // To libm.
  int carried = 0;     // The most vectors that one inner loop carries round.
  bool has_loop = false;
  bool streams = true;        // It has no branches, and no vector's lanes lie apart in memory.
  bool bytewise = true;       // It moves nothing wider than 16 bits, and has no floats.
  bool walks_rows = false;    // In an inner loop, each lane reads or writes a stream of its own.
  bool keeps_record = false;  // Such as a row's maximum, and not the region's.
};

Weight weigh(const ir::Region& region, const ir::Stmt& loop);

}  // namespace cyoffload::compile
