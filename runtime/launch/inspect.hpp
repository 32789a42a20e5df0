// Looks at a launch's data, with code from the module, for what analysis could not decide.
#pragma once

#include <optional>

#include "analysis/facts.hpp"
#include "analysis/work.hpp"
#include "cpu/pool.hpp"

namespace cyoffload::launch {

// A region that a module carries beside another, and whose arguments are taken from that one's.
class Companion {
 public:
  Companion(const cyoffload_region& module, const ir::Region& parent);

  // Slots that the parent does not have are 0.
  std::vector<ir::Value> arguments(const ir::Value* of_parent) const;
  // The bits of those that are variables.
  std::vector<int64_t> numbers(const ir::Value* of_parent) const;

  // Whole iterations, with the version of its code that assumes nothing.
  void run_plainly(cyoffload_task& task) const {
    task.inner_end = INT64_MAX;
    module.variants[module.variant_count - 1].run(&task);
  }

  const cyoffload_region& module;
  const ir::Region region;
  const analysis::Work work;
  bool reads_data = false;  // It loads from one of the parent's arrays.

 private:
  std::vector<int> parent_slots_;
};

// Whether an inspector could show a launch with these facts to be independent, or bound its
// pointers.
bool can_inspect(const analysis::Facts& facts);

// Analysing again with the result settles the verdict. Nothing, if it gives up: then only the
// serial loop is known to be right. `cycles` are the launch's.
std::optional<analysis::Observed> inspect(const Companion& inspector, const analysis::Facts& facts,
                                          const cyoffload_call& call, cpu::Pool& pool,
                                          double cycles);

// How many of the launch's iterations are known to come before one that leaves the loop.
int64_t search(const Companion& search, const analysis::Facts& facts, const cyoffload_call& call,
               cpu::Pool& pool, int32_t instruction_set);

}  // namespace cyoffload::launch
