#include "analysis/sharing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/access.hpp"
#include "analysis/coverage.hpp"
#include "analysis/dependence.hpp"
#include "analysis/liveness.hpp"
#include "analysis/taint.hpp"
#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

// Whether a thread could be given a copy of the bytes that the array's accesses touch.
bool can_be_copied(const Facts& facts, ArrayId array) {
  if (!facts.at_launch) return true;
  const ArrayFacts& about = facts.arrays[array];
  const bool is_view = facts.region->arrays[array].storage == Storage::View;
  return about.touched && !about.aliased &&
         (!is_view || about.touched->within(span_of(facts, array)));
}

bool mark_accumulated(Facts& facts, ArrayId array) {
  ArrayFacts& about = facts.arrays[array];
  bool first = true;
  for (const Access& access : facts.accesses) {
    if (access.array() != array) continue;
    const Stmt& stmt = *access.stmt;
    if (stmt.kind != Kind::Update) return false;
    const Op combine = stmt.op == Op::Sub ? Op::Add : stmt.op;
    if (std::exchange(first, false)) {
      about.combine = combine;
      about.element = stmt.element;
    }
    // Rounding to an integer after each update does not commute.
    const Type value = stmt.operands[0]->type;
    const bool commutes =
        value.is_float() == stmt.element.is_float() && value.bytes() >= access.bytes();
    if (!commutes || combine != about.combine || stmt.element != about.element) return false;
    if (facts.at_launch && !is_multiple(access.address, access.bytes())) return false;
  }
  return true;
}

// Whether private copies would round a float otherwise, even if just one iteration updates it:
// because that does so several times, or by a double.
bool copies_would_round(const Facts& facts, ArrayId array) {
  // Vouching for a file must not cost one of its loops an update.
  if (facts.region->fastmath || facts.region->independent) return false;
  std::vector<const Access*> updates;
  for (const Access& access : facts.accesses) {
    if (access.array() != array) continue;
    if (access.stmt->kind != Kind::Update || !access.stmt->element.is_float()) return false;
    updates.push_back(&access);
  }
  // With more updates than elements, iterations are bound to share some.
  const std::optional<Range>& touched = facts.arrays[array].touched;
  const bool crowded = facts.at_launch && touched &&
                       Wide{facts.trips} * std::ssize(updates) * updates[0]->bytes() >
                           touched->high - touched->low + 1;
  const auto comes_back = [&](const Access* update) {
    const uint32_t inner_loops = (1U << update->loops.size()) - 2;
    return (facts.stmts[update->stmt->id].varies & inner_loops) != inner_loops;
  };
  if (!crowded && std::ranges::all_of(updates, comes_back)) return true;
  return std::ranges::any_of(updates, [&](const Access* update) {
    const uint32_t innermost = 1U << (update->loops.size() - 1);
    const auto repeats = [&](const Access* other) {
      return other < update && other->offset == update->offset && other->indexes == update->indexes;
    };
    return (innermost > 1 && (facts.stmts[update->stmt->id].varies & innermost) == 0) ||
           (!crowded && update->stmt->operands[0]->type != update->stmt->element) ||
           std::ranges::any_of(updates, repeats);
  });
}

bool is_scratch(const Facts& facts, ArrayId array) {
  if (!facts.at_launch) {
    // The arguments decide what the writes cover, so look only at how the array is first used.
    const Access& first = *std::ranges::find(facts.accesses, array, &Access::array);
    const auto moves = [&](const Affine& form) { return (varies(form, facts.symbols) & 1) != 0; };
    return first.stmt->kind == Kind::Store && !moves(first.offset) &&
           std::ranges::none_of(first.indexes, moves);
  }
  const Coverage coverage = coverage_of(facts, array);
  if (!coverage.writes_before_reading) return false;
  if (facts.region->arrays[array].dead) return true;
  // The last iteration must be able to leave behind all that any iteration would have.
  return coverage.whole && std::ranges::all_of(*coverage.whole, [](const Interval& interval) {
           return interval.first.is_constant() && interval.last.is_constant();
         });
}

// Memory from `malloc` is commonly each thread's own in the original loop. Anything else is shared.
bool may_be_private(const Array& array) { return array.dead && array.storage == Storage::Pointer; }

// Whether every iteration starts at the same places, and data decides which it then reads. Private
// memory may be read first, as a list is before an item is put into it.
bool looks_like_scratch(const Facts& facts, ArrayId array, Verdict verdict) {
  const Region& region = *facts.region;
  const Stmt& first = *std::ranges::find(facts.accesses, array, &Access::array)->stmt;
  const bool may_read_first = verdict == Verdict::Undecided && may_be_private(region.arrays[array]);
  if ((first.kind != Kind::Store && !may_read_first) ||
      reads_any({.place = first.place}, spread_taint(region, {region.loop().var}, {})))
    return false;
  return std::ranges::any_of(facts.accesses,
                             [&](const Access& access) {
                               return access.array() == array && access.stmt->reads_memory() &&
                                      facts.stmts[access.stmt->id].from_data;
                             }) ||
         facts.stmts[first.id].from_data;
}

Finding describe_doubtful_scratch(const Facts& facts, const Conflict& conflict) {
  const Array& array = facts.region->arrays[conflict.write->array()];
  return {.verdict = Verdict::Dependent,
          .private_in_original = may_be_private(array),
          .line = conflict.write->stmt->line,
          .reason = fmt::format(
              "it depends on the data whether each iteration writes `{}` before reading it.\n"
              "Fill all of it at the start of each iteration.",
              array.name)};
}

Finding describe(const Facts& facts, const Conflict& conflict) {
  const std::string& written = facts.region->arrays[conflict.write->array()].name;
  const std::string& other = facts.region->arrays[conflict.other->array()].name;
  const char* action = conflict.other->stmt->writes_memory() ? "writes" : "reads";
  Finding finding{.verdict = conflict.verdict, .line = conflict.write->stmt->line};
  if (conflict.write->array() != conflict.other->array()) {
    finding.reason = fmt::format(
        "`{}` and `{}` overlap in memory, so the iterations depend on each other.\n"
        "Pass arrays that do not overlap.",
        written, other);
  } else if (conflict.verdict == Verdict::Dependent) {
    finding.reason = fmt::format(
        "an iteration {} an element of `{}` that another writes, so they depend on each other.\n"
        "Give each iteration elements of its own to write, and read from another array.",
        action, written);
  } else if (conflict.verdict == Verdict::Undecided) {
    finding.shares_update =
        conflict.writes_meet && (facts.at_launch || facts.arrays[conflict.write->array()].read);
    finding.reason = fmt::format(
        "it depends on the data whether an iteration {} an element of `{}` that another writes.\n"
        "If none does, say so with `# cyoffload: independent=True`.",
        action, written);
  }
  return finding;
}

void report(Facts& facts, Finding finding) {
  if (finding.verdict == Verdict::Undecided && facts.region->independent) return;
  const bool shares_update = facts.finding.shares_update || finding.shares_update;
  const bool rules_out_threads =
      finding.verdict == Verdict::Dependent && !finding.private_in_original;
  const bool agrees =
      facts.finding.verdict == Verdict::Independent || facts.finding.pivot == finding.pivot;
  const std::optional<int64_t> pivot = agrees ? finding.pivot : std::nullopt;
  if (finding.verdict > facts.finding.verdict ||
      (rules_out_threads && facts.finding.private_in_original))
    facts.finding = std::move(finding);
  facts.finding.shares_update = shares_update;
  facts.finding.pivot = pivot;
}

void classify(Facts& facts, ArrayId array) {
  ArrayFacts& about = facts.arrays[array];
  about.sharing = about.written ? Sharing::Separate
                  : about.read  ? Sharing::ReadOnly
                                : Sharing::Unused;
  if (!about.written || !facts.region->arrays[array].on_host()) return;
  Conflict conflict = worst_conflict(facts, array, facts.region->loop().id);
  if (facts.observed.clash && facts.observed.touched.contains(array) &&
      conflict.verdict == Verdict::Undecided) {
    conflict.verdict = *facts.observed.clash ? Verdict::Dependent : Verdict::Independent;
  }
  if (conflict.verdict == Verdict::Independent) return;
  about.may_need_inspection = conflict.verdict != Verdict::Dependent;
  if (conflict.verdict == Verdict::AtLaunch && !is_scratch(facts, array)) return;
  const bool look_first =
      conflict.verdict == Verdict::Undecided && copies_would_round(facts, array);
  if (!look_first && can_be_copied(facts, array) && mark_accumulated(facts, array)) {
    about.sharing = Sharing::Accumulated;
    about.may_need_inspection = false;
  } else if (can_be_copied(facts, array) && is_scratch(facts, array)) {
    about.sharing = Sharing::Scratch;
    about.may_need_inspection = false;
  } else if (!about.aliased && looks_like_scratch(facts, array, conflict.verdict)) {
    about.sharing = Sharing::Conflicting;
    about.may_need_inspection = false;
    report(facts, describe_doubtful_scratch(facts, conflict));
  } else {
    const bool vouched = conflict.verdict == Verdict::Undecided && facts.region->independent;
    if (!vouched) about.sharing = Sharing::Conflicting;
    Finding finding = describe(facts, conflict);
    if (facts.at_launch && !vouched) finding.pivot = find_pivot(facts, array);
    report(facts, std::move(finding));
  }
}

void check_variables(Facts& facts) {
  for (const auto& [id, line] : facts.stmts[facts.region->loop().id].carried) {
    const Variable& var = facts.region->variables[id];
    if (var.reorder) continue;
    report(
        facts,
        {.verdict = Verdict::Dependent,
         .line = line,
         .reason = fmt::format(
             "`{0}` may hold its value from an earlier iteration, so they depend on each other.\n"
             "Assign `{0}` before reading it in every iteration, or only reduce it, as in `{0} += "
             "x`.",
             var.name)});
  }
}

void check_statements(Facts& facts) {
  for_each_stmt(facts.region->body, [&](const Stmt& stmt) {
    const StmtFacts& about = facts.stmts[stmt.id];
    constexpr Wide kMaxLocalBytes = Wide{1} << 32;
    const bool unbounded = facts.at_launch ? about.trips.high > kMaxLocalBytes : about.from_data;
    if (about.reached && stmt.kind == Kind::Leave) {
      report(facts,
             {.verdict = Verdict::Dependent,
              .line = stmt.line,
              .reason = "whether it leaves the loop depends on an array that the loop writes.\n"
                        "Test a variable that holds the value, or let the loop finish."});
    } else if (about.reached && stmt.kind == Kind::Allocate && unbounded) {
      report(facts, {.verdict = Verdict::Dependent,
                     .line = stmt.line,
                     .reason = "the size of this allocation depends on the data.\n"
                               "Allocate the largest size that any iteration needs."});
    }
  });
}

// A pointer that goes where the data says might reach into any other array.
void check_unbounded(Facts& facts) {
  for (const Access& access : facts.accesses) {
    const Array& array = facts.region->arrays[access.array()];
    const bool unbounded = facts.at_launch ? !facts.arrays[access.array()].touched
                                           : from_data(access.offset, facts.symbols);
    if (array.storage != Storage::Pointer) continue;
    ArrayFacts& about = facts.arrays[access.array()];
    about.may_need_inspection |=
        about.sharing != Sharing::Scratch && (unbounded || !access.certain);
    if (!unbounded) continue;
    const bool matters = std::ranges::any_of(facts.accesses, [&](const Access& other) {
      return other.array() != access.array() && facts.region->arrays[other.array()].on_host() &&
             (other.stmt->writes_memory() || access.stmt->writes_memory());
    });
    if (!matters) continue;
    report(facts, {.verdict = Verdict::Undecided,
                   .line = access.stmt->line,
                   .reason = fmt::format("it depends on the data what memory `{}` reaches.\n"
                                         "Use a memoryview in place of the pointer.",
                                         array.name)});
  }
}

bool commutes(const Region& region, VarId id) {
  return std::ranges::any_of(
      region.state, [id](const State& state) { return state.var == id && state.commutes; });
}

}  // namespace

void find_sharing(Facts& facts) {
  facts.finding.verdict = facts.at_launch ? Verdict::Independent : Verdict::AtLaunch;
  check_variables(facts);
  check_statements(facts);
  for (ArrayId id = 0; id < static_cast<ArrayId>(facts.arrays.size()); ++id) classify(facts, id);
  check_unbounded(facts);
}

Verdict conflicts_within(const Facts& facts, StmtId loop, ArrayId array) {
  return worst_conflict(facts, array, loop).verdict;
}

Verdict independence(const Facts& facts, const Stmt& loop) {
  const Region& region = *facts.region;
  const Stmt* original = loop.id == kNoStmt ? nullptr : find_stmt(region.body, loop.id);
  if (original == nullptr || original->kind != Kind::For) return Verdict::Dependent;
  const StmtFacts& about = facts.stmts[loop.id];
  Verdict verdict = facts.at_launch ? Verdict::Independent : Verdict::AtLaunch;
  if (!about.reached || about.trips.high <= 1) return verdict;
  Variables passed_on = live_out_of(region, *original);
  for (const auto& [id, line] : about.carried) passed_on.insert(id);
  const bool exits = any_stmt(original->body, [&](const Stmt& stmt) {
    return stmt.kind == Kind::Exit && facts.stmts[stmt.id].reached &&
           !any_stmt(original->body, [&](const Stmt& block) {
             return block.kind == Kind::Block && block.number == stmt.number;
           });
  });
  if (exits || !std::ranges::all_of(passed_on, [&](VarId id) { return commutes(region, id); })) {
    return Verdict::Dependent;
  }
  for (ArrayId id = 0; id < static_cast<ArrayId>(facts.arrays.size()); ++id) {
    const bool own = any_stmt(original->body, [id](const Stmt& stmt) {
      return stmt.kind == Kind::Allocate && stmt.place.array == id;
    });
    if (own || facts.arrays[id].sharing == Sharing::Accumulated) continue;
    verdict = std::max(verdict, conflicts_within(facts, loop.id, id));
  }
  return verdict;
}

}  // namespace cyoffload::analysis
