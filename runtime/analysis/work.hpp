#pragma once

#include "ir/region.hpp"

namespace cyoffload::analysis {

// A guess at what a launch costs. It steers choices of speed, never of safety.
struct Work {
  ir::Expr cycles;  // An f64 over `in` variables: the whole original loop, on one core.
  bool depends_on_data = false;  // It holds a guessed trip count.
  bool uneven = false;           // Iterations differ in cost.
  bool uses_doubles = false;
};

Work estimate_work(const ir::Region& region);

// Of the node alone, without its operands.
double cycles_of(const ir::Node& node);

}  // namespace cyoffload::analysis
