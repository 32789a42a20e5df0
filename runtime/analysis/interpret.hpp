#pragma once

#include "analysis/facts.hpp"

namespace cyoffload::analysis {

using Limits = std::map<ir::VarId, Range>;

// Runs the region once over symbols in place of numbers. Fills in the facts' symbols, statements
// and accesses, given their region, values and the arrays' shapes.
// `limits` hold whatever values some variables ever have. Returns such limits for those that it
// read knowing nothing better, so a second run may know more.
Limits interpret(Facts& facts, const Limits& limits);

}  // namespace cyoffload::analysis
