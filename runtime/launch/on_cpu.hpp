// Runs a launch's iterations with the module's CPU code.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/facts.hpp"
#include "cpu/pool.hpp"
#include "launch/on_cpu_copies.hpp"

namespace cyoffload::launch {

// The widest that this processor has, or a narrower one named by CYOFFLOAD_INSTRUCTION_SET. Throws
// std::invalid_argument, listing the choices, when that names none. Ask once.
int32_t usable_instruction_set();

// One of the module's variants, and what it needs.
struct CpuChoice {
  const cyoffload_variant* variant = nullptr;
  std::vector<int64_t> local_bytes, local_trips;  // For each of the task's `locals`.
  std::vector<void*> calls;
  int64_t shared_trips = 1;  // Of the inner loop that threads may divide, if there is one.
};

// What follows from the facts alone. It stays right for as long as they hold.
struct CpuPlan {
  CpuChoice best;
  // Gives the same bits as `best`, and is faster when each thread has too few iterations to fill
  // SIMD lanes. It may have no variant.
  CpuChoice narrow;
  PrivateArrays copied;
  int64_t sum_chunk = 0;           // With a float reduction: how many iterations are summed apart.
  const char* obstacle = nullptr;  // Why only the original loop can run, or null.
};

// `facts` are a launch's, and found its iterations independent. Takes a few microseconds.
CpuPlan plan_for_cpu(const cyoffload_region& module, const analysis::Facts& facts,
                     int32_t instruction_set);

// Whether a short run on one thread calls malloc.
inline bool allocates(const CpuPlan& plan) {
  return !plan.best.local_bytes.empty() || !plan.narrow.local_bytes.empty();
}

struct CpuJob {
  const cyoffload_slot* arguments = nullptr;
  int64_t begin = 0, end = 0;
  double cycles = 0;    // Of these iterations in the original loop, on one core.
  bool uneven = false;  // Iterations differ in cost, or it depends on data.
  int threads = 0;      // The cap; 0 for none.
  cyoffload_team team = nullptr;
  bool eager = false;  // Threads are known to pay, however little work there seems to be.
  const volatile int* interrupt = nullptr;  // Once it is set, tasks fail with `interrupt_error`.
  int32_t interrupt_error = 0;
};

struct CpuOutcome {
  int32_t error = 0;       // Of the lowest iteration that failed, or 0.
  int64_t stopped_at = 0;  // That iteration, or else the job's end. All before it are complete.
};

// Folds the iterations' state into `variables`, which are indexed by VarId. If it throws
// std::bad_alloc, nothing has run.
CpuOutcome run_on_cpu(cpu::Pool& pool, const analysis::Facts& facts, const CpuPlan& plan,
                      const CpuJob& job, std::span<ir::Value> variables);

}  // namespace cyoffload::launch
