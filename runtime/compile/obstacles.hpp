#pragma once

#include "analysis/facts.hpp"

namespace cyoffload::compile {

// What keeps a region off every GPU, whatever the launch. Its reason is empty if nothing does.
analysis::Finding gpu_obstacle(const ir::Region& region);

}  // namespace cyoffload::compile
