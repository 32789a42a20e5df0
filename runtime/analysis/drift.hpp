// Integers that a loop only ever steps one way.
#pragma once

#include <map>

#include "ir/region.hpp"

namespace cyoffload::analysis {

// 1 if the statement adds a positive constant to its signed variable, -1 if a negative one, else 0.
// Overflow there is undefined in C, so the variable is taken never to come back round.
int drift_of(const ir::Stmt& stmt);

// The variables whose assignments in the block all drift the same way.
std::map<ir::VarId, int> drifts_in(const ir::Block& block);

}  // namespace cyoffload::analysis
