// What is done to a region, in the words that `explain` shows.
#pragma once

#include <string>
#include <vector>

#include "analysis/facts.hpp"

namespace cyoffload::compile {

// Each gives a line for each thing. `facts` are a prepared region's, at build time.
std::vector<std::string> sharing_techniques(const analysis::Facts& facts);
std::vector<std::string> cpu_techniques(const analysis::Facts& facts);
std::vector<std::string> gpu_techniques(const ir::Region& region);

}  // namespace cyoffload::compile
