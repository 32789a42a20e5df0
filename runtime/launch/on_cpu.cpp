#include "launch/on_cpu.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <memory_resource>
#include <optional>
#include <tuple>

#include "cpu/signals.hpp"
#include "ir/rounding.hpp"
#include "launch/state.hpp"

namespace cyoffload::launch {

using ir::divide_up;
using ir::round_up;

namespace {

// Enough to pay for handing work to a thread.
constexpr double kCyclesPerThread = 12e3;
// The same once threads are known to pay, for one of the pool's. A team's come anyway.
constexpr double kCyclesPerEagerThread = 2e3;
// Enough to pay for cutting a thread's share up, so that others can help.
constexpr double kCyclesPerTask = 60e3;
// One thread may run this long before an interrupt is let in.
constexpr double kUninterruptedCycles = 1e6;
// An interrupt waits for the running tasks.
constexpr double kMostCyclesPerTask = 50e6;
constexpr double kCyclesPerMergedElement = 4;
constexpr int64_t kMostCopiedBytes = int64_t{256} << 20;
constexpr int64_t kMostTasks = 1 << 14;
constexpr int64_t kInnerGranule = 32;

// Tasks, numbered in the order of the original loop.
struct Tiling {
  int64_t chunk, chunks;        // Iterations in a task, and how many such runs there are.
  int64_t part = 0, parts = 1;  // The same for the shared inner loop.

  int64_t count() const { return chunks * parts; }
};

int64_t most_parts(const CpuPlan& plan, const CpuChoice& choice) {
  const bool divisible =
      plan.sum_chunk == 0 && std::ranges::all_of(plan.copied.arrays, &PrivateArray::accumulated);
  return divisible ? std::clamp<int64_t>(choice.shared_trips / kInnerGranule, 1, kMostTasks) : 1;
}

Tiling tile(const CpuPlan& plan, const CpuChoice& choice, const CpuJob& job, int threads) {
  const int64_t trips = job.end - job.begin;
  if (plan.sum_chunk > 0) return {plan.sum_chunk, divide_up(trips, plan.sum_chunk)};
  if (job.interrupt) {
    const auto tasks = std::clamp<double>(job.cycles / kCyclesPerTask, threads, kMostTasks);
    const int64_t granule =
        std::clamp<int64_t>(trips / 256, 1, std::max(choice.variant->granule, 1));
    const int64_t chunk = round_up(divide_up(trips, static_cast<int64_t>(tasks)), granule);
    return {chunk, divide_up(trips, chunk)};
  }
  if (threads == 1) return {trips, 1};
  const double cycles = job.cycles / choice.variant->gain;
  const double each = job.uneven ? std::clamp(cycles / threads / kCyclesPerThread, 1.0, 32.0)
                                 : std::clamp(cycles / threads / kCyclesPerTask, 1.0, 8.0);
  const int64_t wanted = static_cast<int64_t>(std::min<double>(
      std::max(std::floor(each) * threads, cycles / kMostCyclesPerTask), kMostTasks));
  const int64_t parts = most_parts(plan, choice);
  // Whole granules are faster, unless there are too few to share out evenly.
  int64_t granule = choice.variant->granule;
  const int64_t enough = std::min<int64_t>(wanted, (job.uneven ? 4 : 2) * threads);
  while (granule > 1 && trips / granule < divide_up(enough, parts) &&
         (granule > choice.variant->granule / 4 || trips / granule < divide_up(threads, parts))) {
    granule /= 2;
  }
  Tiling tiling{.chunk = round_up(divide_up(trips, wanted), granule)};
  tiling.chunks = divide_up(trips, tiling.chunk);
  if (parts > 1 && 2 * tiling.chunks <= wanted) {
    const int64_t wanted_parts = std::min(parts, wanted / tiling.chunks);
    tiling.part = round_up(divide_up(choice.shared_trips, wanted_parts), kInnerGranule);
    tiling.parts = divide_up(choice.shared_trips, tiling.part);
  }
  return tiling;
}

class Run {
 public:
  Run(const ir::Region& region, const CpuPlan& plan, const CpuChoice& choice, const CpuJob& job,
      int threads)
      : region_(region),
        plan_(plan),
        choice_(choice),
        job_(job),
        tiling_(tile(plan, choice, job, threads)),
        threads_(static_cast<int>(std::min<int64_t>(threads, tiling_.count()))),
        results_(tiling_.count() * result_size(), &memory_) {
    if (choice.local_bytes.empty() && (threads_ == 1 || plan.copied.arrays.empty())) return;
    workspaces_.reserve(threads_);
    for (int thread = 0; thread < threads_; ++thread) {
      workspaces_.emplace_back(threads_ == 1 ? none_ : plan.copied, choice.local_bytes,
                               job.arguments, thread == 0);
    }
  }

  void run(cpu::Pool& pool) {
    const auto any_task = [this](int64_t index, int thread) { run_task(index, thread); };
    // A fixed deal makes float sums come out the same on every run.
    const auto dealt_tasks = [this](int64_t hand, int) {
      for (int64_t index = hand; index < tiling_.count(); index += threads_) {
        run_task(index, static_cast<int>(hand));
      }
    };
    if (threads_ == 1) {
      std::optional<cpu::BlockedSignals::Lifted> lifted;
      if (job_.uneven || job_.cycles > kUninterruptedCycles) lifted.emplace();
      for (int64_t index = 0; index < tiling_.count(); ++index) run_task(index, 0);
      return;
    }
    const auto runs_of_tasks = [this](int64_t run, int thread) {
      const int64_t count = tiling_.count();
      for (int64_t index = count * run / threads_; index < count * (run + 1) / threads_; ++index) {
        run_task(index, thread);
      }
    };
    const auto share = [&](int64_t count, const cpu::Pool::Task& task) {
      pool.for_each(count, threads_, task, job_.team, job_.threads);
    };
    const bool brief = !job_.uneven && job_.cycles < kCyclesPerTask * threads_;
    if (plan_.copied.rounds) {
      share(threads_, dealt_tasks);
    } else if (brief) {
      share(threads_, runs_of_tasks);
    } else {
      share(tiling_.count(), any_task);
    }
    if (plan_.copied.merged_elements > 0) merge_copies(pool);
  }

  CpuOutcome fold(std::span<ir::Value> variables) const {
    CpuOutcome outcome{.stopped_at = job_.end};
    for (int64_t index = 0; index < tiling_.count() && index / tiling_.parts <= lowest_failed_;
         ++index) {
      const ir::Value* result = &results_[index * result_size()];
      if (!region_.state.empty()) fold_state(region_, result + kState, variables);
      // A later part of a chunk may fail in an earlier iteration.
      if (result[kError].i != 0 && result[kStoppedAt].i < outcome.stopped_at) {
        outcome = {static_cast<int32_t>(result[kError].i), result[kStoppedAt].i};
      }
    }
    return outcome;
  }

 private:
  enum { kError, kStoppedAt, kState };
  int64_t result_size() const { return kState + std::ssize(region_.state); }

  void run_task(int64_t index, int thread) {
    const int64_t chunk = index / tiling_.parts;
    if (chunk > lowest_failed_.load(std::memory_order_relaxed)) return;
    const int64_t begin = job_.begin + chunk * tiling_.chunk;
    const int64_t part = index % tiling_.parts;
    ir::Value* result = &results_[index * result_size()];
    cyoffload_task task{
        .arguments = job_.arguments,
        .begin = begin,
        .end = begin + std::min(tiling_.chunk, job_.end - begin),
        .state = result + kState,
        .inner_begin = part * tiling_.part,
        .inner_end = part + 1 == tiling_.parts ? INT64_MAX : (part + 1) * tiling_.part,
        .calls = choice_.calls.data(),
        .local_trips = choice_.local_trips.data()};
    if (!workspaces_.empty()) {
      task.arguments = workspaces_[thread].arguments(task.end == job_.end);
      task.locals = workspaces_[thread].locals();
    }
    const bool interrupted = job_.interrupt && *job_.interrupt;
    if (interrupted) task.end = begin;  // Its state must still be set.
    choice_.variant->run(&task);
    if (interrupted) std::tie(task.error, task.stopped_at) = std::pair(job_.interrupt_error, begin);
    if (task.error == 0) return;
    result[kError].i = task.error;
    result[kStoppedAt].i = task.stopped_at;
    int64_t lowest = lowest_failed_;
    while (chunk < lowest && !lowest_failed_.compare_exchange_weak(lowest, chunk)) continue;
  }

  void merge_copies(cpu::Pool& pool) {
    const double cycles = kCyclesPerMergedElement * plan_.copied.merged_elements * (threads_ - 1);
    const int parts = static_cast<int>(std::clamp<double>(cycles / kCyclesPerThread, 1, threads_));
    const auto merge_part = [&](int64_t part, int) {
      for (const ThreadMemory& workspace : workspaces_) workspace.merge(part, parts);
    };
    pool.for_each(parts, parts, merge_part, job_.team, job_.threads);
  }

  const ir::Region& region_;
  const CpuPlan& plan_;
  const CpuChoice& choice_;
  const CpuJob& job_;
  const Tiling tiling_;
  const int threads_;
  const PrivateArrays none_;
  std::array<std::byte, 4096> nearby_;  // Spares short runs a call of malloc.
  std::pmr::monotonic_buffer_resource memory_{nearby_.data(), nearby_.size()};
  std::pmr::vector<ir::Value> results_;
  std::vector<ThreadMemory> workspaces_;
  std::atomic<int64_t> lowest_failed_ = INT64_MAX;  // A chunk.
};

// How many threads the job pays for.
int threads_for(cpu::Pool& pool, const CpuPlan& plan, const CpuJob& job) {
  if (plan.best.variant->granule == 0) return 1;  // It has threads of its own, as a BLAS does.
  if (job.threads == 1 || !plan.copied.possible) return 1;
  const double cycles = job.cycles / plan.best.variant->gain;
  const double each = !job.eager ? kCyclesPerThread : job.team ? 1 : kCyclesPerEagerThread;
  double threads = cycles / (each + kCyclesPerMergedElement * plan.copied.merged_elements);
  if (threads < 2 && !job.eager) return 1;
  threads = std::max(threads, 2.0);
  if (job.threads > 0) threads = std::min<double>(threads, job.threads);
  if (plan.copied.bytes > 0) {
    threads = std::min<double>(threads, 1 + kMostCopiedBytes / plan.copied.bytes);
  }
  const double tasks = static_cast<double>(job.end - job.begin) * most_parts(plan, plan.best);
  return static_cast<int>(std::clamp<double>(std::min(threads, tasks), 1,
                                             pool.limit() - (job.eager && pool.making_room())));
}

}  // namespace

CpuOutcome run_on_cpu(cpu::Pool& pool, const analysis::Facts& facts, const CpuPlan& plan,
                      const CpuJob& job, std::span<ir::Value> variables) {
  if (job.begin >= job.end) return {.stopped_at = job.end};
  const int threads = threads_for(pool, plan, job);
  const int64_t together = plan.sum_chunk > 0 ? plan.sum_chunk : (job.end - job.begin) / threads;
  const bool narrow = plan.narrow.variant && together < plan.best.variant->least_trips;
  Run run(*facts.region, plan, narrow ? plan.narrow : plan.best, job, threads);
  run.run(pool);
  return run.fold(variables);
}

}  // namespace cyoffload::launch
