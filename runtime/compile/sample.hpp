#pragma once

#include "analysis/facts.hpp"
#include "compile/kernel.hpp"

namespace cyoffload::compile {

// The facts of a launch with made-up arguments: large C-ordered arrays that do not overlap.
analysis::Facts sample_launch(const ir::Region& region);

// The kernel for such a launch, or what stands in its way.
Kernel sample_kernel(const ir::Region& region, emit::Language language);

}  // namespace cyoffload::compile
