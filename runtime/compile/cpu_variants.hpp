// The versions of a region's CPU code that are worth their time to compile.
#pragma once

#include <vector>

#include "analysis/assumptions.hpp"

namespace cyoffload::compile {

// cyoffload.h describes the numbers.
struct CpuVariant {
  ir::Region region;  // Bound to a task.
  analysis::Assumptions assumptions;
  int instruction_set = CYOFFLOAD_BASELINE;
  ir::StmtId shared_loop = ir::kNoStmt, widened_loop = ir::kNoStmt;
  int least_trips = 0, granule = 1, gain = 1;
  bool left_to_compiler = false;  // Its loops are scalar, for the C compiler to widen.
  bool tiled = false;
};

// The best comes first, and the last assumes nothing. `facts` are a prepared region's, at build
// time.
std::vector<CpuVariant> make_cpu_variants(const analysis::Facts& facts);

}  // namespace cyoffload::compile
