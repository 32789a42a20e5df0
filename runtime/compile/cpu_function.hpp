// One version of a region as a C function that takes a `cyoffload_task`.
#pragma once

#include <string>
#include <vector>

#include "emit/dialect.hpp"
#include "ir/region.hpp"

namespace cyoffload::compile {

// What a task gives a region's code.
ir::Expr task_field(const std::string& name);

// Makes the loop run the task's iterations and stop at a `fail`, with state at its identity before.
// The loop then stands in a labelled block, with other statements around it.
ir::Region bind_to_task(ir::Region region);

struct CpuFunction {
  std::string body;  // With its braces.
  std::vector<std::string> definitions;
  // An Allocate statement of a size that is not constant names the statement that measures it by
  // its id, and gives the factor in `number`, where 0 stands for 1. Its `var`, if any, receives
  // that measure.
  std::vector<cyoffload_local> locals;
};

// The function's parameter is `task`.
CpuFunction print_function(ir::Region region, const emit::Dialect& dialect);

}  // namespace cyoffload::compile
