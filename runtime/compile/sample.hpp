#pragma once

#include <string>
#include <vector>

#include "analysis/facts.hpp"
#include "emit/language.hpp"

namespace cyoffload::compile {

// The facts of a few launches with made-up arguments: large C-ordered arrays that do not overlap.
std::vector<analysis::Facts> sample_launches(const ir::Region& region);

// The kernel for one of those. If none could run on a GPU, a comment that says why.
std::string sample_kernel(const ir::Region& region, emit::Language language);

}  // namespace cyoffload::compile
