#pragma once

#include "analysis/facts.hpp"

namespace cyoffload::analysis {

// Runs the region once over symbols in place of numbers. Fills in the facts' symbols, statements
// and accesses, given their region, values and the arrays' shapes.
void interpret(Facts& facts);

}  // namespace cyoffload::analysis
