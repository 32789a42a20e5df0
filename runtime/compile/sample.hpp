#pragma once

#include <string>

#include "emit/language.hpp"
#include "ir/region.hpp"

namespace cyoffload::compile {

// The kernel of a prepared region for made-up arguments: large C-ordered arrays that do not
// overlap. If no such launch could run on a GPU, a comment that says why.
std::string sample_kernel(const ir::Region& region, emit::Language language);

}  // namespace cyoffload::compile
