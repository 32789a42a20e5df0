// Chooses the loops of a region that run in SIMD lanes.
#pragma once

#include <optional>
#include <vector>

#include "analysis/assumptions.hpp"
#include "transform/simd/widen.hpp"

namespace cyoffload::compile {

// A region's code on the way to becoming a variant.
struct Draft {
  ir::Region region;  // Bound to a task.
  analysis::Assumptions assumptions;
  std::vector<transform::Widening> widenings;  // Still to be done.
  ir::StmtId shared_loop = ir::kNoStmt;        // The inner loop of which a task may run a part.
};

// How many rows share what is packed, when the loop over columns is moved outwards and widened.
inline constexpr int kInterchangedRows = 64;

struct LaneChoice {
  ir::StmtId loop;
  bool interchanged = false;  // With the region's own loop.
  double saving = 0;          // In estimated cycles.
};

// The busiest comes first. Empty when no loop gains.
std::vector<LaneChoice> choose_lanes(const Draft& draft, const analysis::Facts& facts);

// Does all that comes before widening those loops. Nothing if one of them cannot be widened.
std::optional<Draft> arrange_lanes(Draft draft, const analysis::Facts& facts,
                                   const std::vector<LaneChoice>& choices);

// Whether the region's loop and its sole inner loop may change places. Adds what that relies on.
bool allow_interchange(Draft& draft, const analysis::Facts& facts);

double estimate_cycles(const Draft& draft);

}  // namespace cyoffload::compile
