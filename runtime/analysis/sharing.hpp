#pragma once

#include "analysis/facts.hpp"

namespace cyoffload::analysis {

// Decides, from the accesses, how iterations share each array and whether they are independent.
void find_sharing(Facts& facts);

}  // namespace cyoffload::analysis
