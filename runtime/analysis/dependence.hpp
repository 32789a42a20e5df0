// Whether two accesses can touch the same bytes.
#pragma once

#include "analysis/facts.hpp"

namespace cyoffload::analysis {

// The worst pair of accesses to an array, or to it and its aliases.
struct Conflict {
  Verdict verdict = Verdict::Independent;
  const Access* write = nullptr;
  const Access* other = nullptr;
  bool writes_meet = false;
};

// Between different iterations of a For loop, within one iteration of the loops around it.
Conflict worst_conflict(const Facts& facts, ir::ArrayId array, ir::StmtId loop);

// At a launch: the one iteration whose writes to the array other iterations may touch, if it is so.
std::optional<int64_t> find_pivot(const Facts& facts, ir::ArrayId array);

// At a launch: at any two times.
bool may_overlap(const Facts& facts, const Access& a, const Access& b);

}  // namespace cyoffload::analysis
