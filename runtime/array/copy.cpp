#include "array/copy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "array/copy_loops.hpp"
#include "array/layout.hpp"
#include "cpu/signals.hpp"
#include "ir/rounding.hpp"
#include "launch/launch.hpp"
#include "launch/lending.hpp"
#include "memory/team.hpp"
#include "schedule/lock.hpp"

namespace cyoffload::array {
namespace {

// Below this, threads cannot win back a launch's analysis.
constexpr int64_t kLeastLaunchedBytes = 1 << 20, kBytesPerThread = 1 << 18;

constexpr cyoffload_variant variant_dividing(int32_t inner_loop) {
  return {.run = run_copy,
          .instruction_set = CYOFFLOAD_BASELINE,
          .assumes = "()",
          .calls = "",
          .shared_loop = inner_loop,
          .widened_loop = -1,
          .granule = kCopiedRows,
          .gain = 2};
}
constexpr cyoffload_variant kFlat = variant_dividing(-1), kNested = variant_dividing(1);

// Both sides have one shape, and as few axes as it takes.
struct Job {
  char *to, *from;
  std::array<Layout, 2> layouts;
  int64_t itemsize;
  int parts = 0;  // Of a fill's item. 0 for a copy.

  int rank() const { return layouts[0].rank(); }
  int64_t bytes() const { return layouts[0].size() * itemsize; }

  bool overlaps() const {
    const auto reach = [this](const char* data, const Layout& layout) {
      return reach_of(layout.shape, layout.strides,
                      reinterpret_cast<intptr_t>(data) + layout.offset, itemsize);
    };
    return parts == 0 && reach(to, layouts[0]).overlaps(reach(from, layouts[1]));
  }

  // Then the order of the writes matters, and only Cython's own code has Cython's order.
  bool may_write_twice() const {
    int64_t covered = itemsize;
    for (int axis = rank() - 1; axis >= 0 && layouts[0].size() > 1; --axis) {
      if (layouts[0].strides[axis] < covered) return true;
      covered += layouts[0].strides[axis] * (layouts[0].shape[axis] - 1);
    }
    return false;
  }

  std::vector<cyoffload_slot> slots() const {
    std::vector<cyoffload_slot> slots;
    slots.reserve(CopySlots{rank(), parts}.addresses() + 2);
    const auto add = [&](std::span<const int64_t> numbers) {
      for (const int64_t number : numbers) slots.push_back({.i = number});
    };
    add(std::array<int64_t, 3>{rank(), itemsize, parts});
    add(layouts[0].shape);
    add(layouts[0].strides);
    if (parts == 0) add(layouts[1].strides);
    for (int part = 0; part < parts; ++part)
      std::memcpy(&slots.emplace_back().i, from + part * (itemsize / parts), itemsize / parts);
    slots.push_back({.p = to + layouts[0].offset});
    if (parts == 0) slots.push_back({.p = from + layouts[1].offset});
    return slots;
  }
};

Layout layout_of(const cyoffload_view& view) {
  return {{view.shape, view.shape + view.rank}, {view.strides, view.strides + view.rank}};
}

// Throws std::invalid_argument if the shapes do not agree.
Job job_for(const cyoffload_view& to, const cyoffload_view& from, int64_t part_size) {
  Job job{static_cast<char*>(to.data),
          static_cast<char*>(from.data),
          {layout_of(to)},
          to.itemsize,
          from.rank == 0 ? static_cast<int>(to.itemsize / part_size) : 0};
  job.layouts[1] = broadcast(layout_of(from), job.layouts[0].shape);
  if (job.layouts[0].size() == 0) job.layouts.fill({{0}, {to.itemsize}});
  collapse(job.layouts);
  return job;
}

void run_here(const Job& job, const memory::Team& team = {}) {
  const std::vector<cyoffload_slot> slots = job.slots();
  const int64_t rows = job.layouts[0].shape[0];
  const int64_t shares = team.pool ? std::min(rows, job.bytes() / kBytesPerThread) : 1;
  const auto run = [&](int64_t begin, int64_t end) {
    cyoffload_task task{
        .arguments = slots.data(), .begin = begin, .end = end, .inner_end = INT64_MAX};
    run_copy(&task);
  };
  if (shares <= 1) return run(0, rows);
  const int64_t share = ir::divide_up(rows, shares);
  std::atomic<int64_t> next = 0;
  team.run(shares, [&](int) {
    for (int64_t row = 0; (row = next.fetch_add(share)) < rows;) run(row, row + share);
  });
}

struct Made {
  std::string ir;
  cyoffload_region region;
};
using MadeByRank = std::map<int, Made>;

// It lasts as long as the module, since the runtime holds on to it.
cyoffload_region& region_for(cyoffload_copy_site& site, const Job& job, int64_t part_size) {
  const cpu::BlockedSignals blocked(cpu::BlockedSignals::Interrupts);
  const auto lock = schedule::lock_books();
  if (!site.loaded) site.loaded = new MadeByRank;
  auto& [ir, region] = (*static_cast<MadeByRank*>(site.loaded))[job.rank()];
  if (!ir.empty()) return region;
  ir = copy_ir(job.rank(), job.itemsize, part_size, job.parts > 0);
  return region = {.size = sizeof region,
                   .line = site.line,
                   .file = site.file,
                   .function = site.function,
                   .pin = site.pin,
                   .fallback = CYOFFLOAD_SERIAL,
                   .variant_count = 1,
                   .variants = job.rank() == 1 ? &kFlat : &kNested,
                   .ir = ir.c_str()};
}

struct Statement {
  int32_t run(const Job& job) {
    if (job.may_write_twice()) return launch(job);
    if (!job.overlaps()) return complete(job);
    // No device may keep the temporary, which is gone before the scope ends.
    launch::show(std::exchange(call.scope, nullptr), false);
    for (void* lent : launch::lent_to(call))
      static_cast<launch::Export*>(lent)->touch({0, INT64_MAX}, launch::Use::Write);
    call.lent_count = 0;
    const std::unique_ptr<char[]> temporary(new char[job.bytes()]);
    const Layout packed = dense(job.layouts[0].shape, job.itemsize);
    const int32_t outcome =
        complete({temporary.get(), job.from, {packed, job.layouts[1]}, job.itemsize});
    if (outcome == CYOFFLOAD_DONE)
      run_here({job.to, temporary.get(), {job.layouts[0], packed}, job.itemsize}, team());
    return outcome;
  }

  // The runtime's loops are the original loop too, unless it is pinned off.
  int32_t complete(const Job& job) {
    const bool is_seen =
        *runtime.watch.flag() || site.pin || call.lent_count || (call.scope && call.scope->watched);
    const int32_t outcome =
        is_seen || job.bytes() >= kLeastLaunchedBytes ? launch(job) : CYOFFLOAD_SERIAL;
    if (outcome != CYOFFLOAD_SERIAL) return outcome;
    run_here(job);
    launch::finish(runtime, call);
    return CYOFFLOAD_DONE;
  }

  int32_t launch(const Job& job) {
    std::vector<cyoffload_slot> slots = job.slots();
    call.arguments = slots.data();
    return launch::launch(runtime, region_for(site, job, part_size), call);
  }

  memory::Team team() const { return {&runtime.pool, call.threads, call.team}; }

  launch::Runtime& runtime;
  cyoffload_copy_site& site;
  cyoffload_call& call;
  int64_t part_size;
};

}  // namespace

int32_t copy_view(launch::Runtime& runtime, cyoffload_copy_site* site, cyoffload_call& call,
                  const cyoffload_view& to, const cyoffload_view& from) try {
  // A C compiler may give a type another size than Cython was told.
  const int64_t part_size = std::gcd<int64_t>(site ? site->part_size : 8, to.itemsize);
  if (to.itemsize > CopySlots::kMostParts * part_size) throw std::length_error("a large item");
  const Job job = job_for(to, from, part_size);
  if (!site) {
    run_here(job, {&runtime.pool, call.threads, call.team});
    return CYOFFLOAD_DONE;
  }
  const int32_t outcome = Statement{runtime, *site, call, part_size}.run(job);
  return outcome == CYOFFLOAD_DONE ? outcome : CYOFFLOAD_STOCK;
} catch (...) {
  launch::show(call.scope, false);
  throw;
}

std::string copy_ir(int rank, int64_t itemsize, int64_t part_size, bool fills) {
  const auto each = [](int64_t count, fmt::format_string<int64_t&> pattern) {
    std::string text;
    for (int64_t k = 0; k < count; ++k) text += fmt::format(pattern, k);
    return text;
  };
  const int64_t parts = itemsize / part_size;
  const std::string extents = each(rank, " n{}"), indexes = each(rank, " i{}");
  std::string text = "(region 1 (var rank i64 in) (var itemsize i64 in) (var parts i64 in)" +
                     each(rank, " (var n{} i64 in)") + each(rank, " (var to{} i64 in)");
  if (!fills) text += each(rank, " (var from{} i64 in)");
  for (int64_t part = 0; part < parts; ++part)
    text += fmt::format(" (var part{} u{}{})", part, 8 * part_size, fills ? " in" : "");
  text += each(rank, " (var i{} i64)");
  text += fmt::format(" (array target view {} ({}) ({}))", itemsize, extents, each(rank, " to{}"));
  if (!fills)
    text +=
        fmt::format(" (array source view {} ({}) ({}))", itemsize, extents, each(rank, " from{}"));
  text += each(rank, " (for i{0} (i64 0) n{0} (i64 1)");
  for (int64_t part = 0; part < parts; ++part) {
    const std::string place = fmt::format("({}) (i64 {})", indexes, part * part_size);
    if (!fills) text += fmt::format(" (load part{} source {})", part, place);
    text += fmt::format(" (store target {} part{})", place, part);
  }
  return text + std::string(rank + 1, ')');
}

}  // namespace cyoffload::array
