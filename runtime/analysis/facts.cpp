#include "analysis/facts.hpp"

#include <algorithm>

#include "analysis/access.hpp"
#include "analysis/dependence.hpp"
#include "analysis/interpret.hpp"
#include "analysis/sharing.hpp"
#include "ir/evaluate.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

// No array is this large, so a pointer's range past it only means that nothing bounds it.
constexpr Wide kMaxReach = Wide{1} << 46;

bool is_injective(const ArrayFacts& array, int64_t itemsize) {
  std::vector<std::pair<Wide, int64_t>> axes;
  for (size_t axis = 0; axis < array.extents.size(); ++axis) {
    if (array.extents[axis] > 1)
      axes.emplace_back(absolute(array.strides[axis]), array.extents[axis]);
  }
  std::ranges::sort(axes);
  Wide covered = itemsize;
  for (const auto& [stride, extent] : axes) {
    if (stride < covered) return false;
    covered += stride * (extent - 1);
  }
  return true;
}

void bind_arguments(Facts& facts, const Value* arguments) {
  const Region& region = *facts.region;
  facts.values = initial_values(region, arguments);
  facts.trips = std::max<int64_t>(0, evaluate(region.loop().operands[1], facts.values).i);
  for (size_t id = 0; id < region.arrays.size(); ++id) {
    const Array& array = region.arrays[id];
    ArrayFacts& about = facts.arrays[id];
    if (array.on_host()) about.data = static_cast<char*>(arguments[facts.slots.of_array[id]].p);
    for (const Expr& extent : array.extents)
      about.extents.push_back(evaluate(extent, facts.values).i);
    for (const Expr& stride : array.strides)
      about.strides.push_back(evaluate(stride, facts.values).i);
    about.injective = is_injective(about, array.itemsize);
  }
}

void find_touched(Facts& facts) {
  for (ArrayFacts& about : facts.arrays) about.touched = Range{0, -1};
  for (const Access& access : facts.accesses) {
    std::optional<Range>& touched = facts.arrays[access.array()].touched;
    const Range bytes = bytes_of(access, facts);
    // The type of an index bounds a pointer too, but not to memory that belongs to it.
    const bool follows_data = facts.region->arrays[access.array()].storage == Storage::Pointer &&
                              from_data(access.address, facts.symbols) &&
                              bytes.high - bytes.low > INT32_MAX;
    if (follows_data || (!bytes.empty() && !bytes.within({-kMaxReach, kMaxReach}))) touched.reset();
    if (touched) touched = hull(*touched, bytes);
  }
  for (const auto& [id, seen] : facts.observed.touched) facts.arrays[id].touched = seen;
}

bool hulls_overlap(const ArrayFacts& a, const void* a_data, const ArrayFacts& b,
                   const void* b_data) {
  if (!a.touched || !b.touched || a.touched->empty() || b.touched->empty()) return false;
  const Wide gap = Wide{reinterpret_cast<uintptr_t>(b_data)} - reinterpret_cast<uintptr_t>(a_data);
  return a.touched->low <= b.touched->high + gap && b.touched->low + gap <= a.touched->high;
}

bool share_written_bytes(const Facts& facts, ArrayId a, ArrayId b) {
  return std::ranges::any_of(facts.accesses, [&](const Access& first) {
    return first.array() == a && std::ranges::any_of(facts.accesses, [&](const Access& second) {
             return second.array() == b &&
                    (first.stmt->writes_memory() || second.stmt->writes_memory()) &&
                    may_overlap(facts, first, second);
           });
  });
}

void find_aliases(Facts& facts) {
  for (ArrayId a = 0; a < static_cast<ArrayId>(facts.arrays.size()); ++a) {
    facts.arrays[a].aliased |= facts.arrays[a].written && !facts.arrays[a].injective;
    for (ArrayId b = 0; b < a; ++b) {
      ArrayFacts& first = facts.arrays[a];
      ArrayFacts& second = facts.arrays[b];
      if (!facts.region->arrays[a].on_host() || !facts.region->arrays[b].on_host()) continue;
      if (!hulls_overlap(first, first.data, second, second.data) ||
          !share_written_bytes(facts, a, b))
        continue;
      first.aliased = second.aliased = true;
      first.aliases.push_back(b);
      second.aliases.push_back(a);
    }
  }
}

Limits find_facts(Facts& facts, const Limits& limits) {
  Limits found = interpret(facts, limits);
  for (const Access& access : facts.accesses) {
    facts.arrays[access.array()].read |= access.stmt->reads_memory();
    facts.arrays[access.array()].written |= access.stmt->writes_memory();
  }
  if (facts.at_launch) {
    find_touched(facts);
    find_aliases(facts);
  }
  find_sharing(facts);
  return found;
}

}  // namespace

Facts analyse(const Region& region, const Value* arguments, Observed observed) {
  Facts blank{.region = &region,
              .at_launch = arguments != nullptr,
              .observed = std::move(observed),
              .slots = region.slots()};
  blank.stmts.resize(region.statement_count);
  blank.arrays.resize(region.arrays.size());
  if (blank.at_launch) bind_arguments(blank, arguments);
  Facts facts = blank;
  const Limits limits = find_facts(facts, {});
  if (!facts.at_launch || facts.finding.verdict == Verdict::Independent || limits.empty())
    return facts;
  find_facts(blank, limits);
  return blank;
}

bool still_hold(const Facts& facts, const Value* arguments) {
  for (const VarId id : facts.relied_on) {
    if (arguments[facts.slots.of_variable[id]].i != facts.values[id].i) return false;
  }
  const std::vector<int>& slots = facts.slots.of_array;
  for (size_t a = 0; a < slots.size(); ++a) {
    for (size_t b = 0; b < a && slots[a] >= 0; ++b) {
      if (slots[b] < 0) continue;
      const ArrayFacts& first = facts.arrays[a];
      const ArrayFacts& second = facts.arrays[b];
      const auto* first_data = static_cast<const char*>(arguments[slots[a]].p);
      const auto* second_data = static_cast<const char*>(arguments[slots[b]].p);
      if (first_data - second_data == first.data - second.data) continue;
      if (hulls_overlap(first, first.data, second, second.data) ||
          hulls_overlap(first, first_data, second, second_data)) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace cyoffload::analysis
