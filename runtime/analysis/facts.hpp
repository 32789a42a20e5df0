// What is known of a region's run: at build time from its text alone, at a launch from its
// arguments too. Every decision about safety rests on these.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/affine.hpp"
#include "ir/region.hpp"

namespace cyoffload::analysis {

// A load, store or update that may run.
struct Access {
  const ir::Stmt* stmt;
  std::vector<ir::StmtId> loops;  // Around it, the region's own first.
  std::vector<Affine> indexes;
  Affine offset;
  Affine address;  // At a launch: in bytes, from the array's data.
  // From the branches taken. An index that comes from data is also assumed to be inside its extent.
  Constraints constraints;
  bool certain = false;    // It runs in every iteration of its loops, unless the launch fails.
  bool in_bounds = false;  // Shown, not assumed, to stay inside the array.
  bool by_index = false;   // Shown or assumed: each index is inside its extent, and `in_item`.
  bool in_item = false;    // The offset stays inside the item that the indexes select.

  ir::ArrayId array() const { return stmt->place.array; }
  int bytes() const { return stmt->element.bytes(); }
};

struct StmtFacts {
  bool reached = false;
  bool exact = true;  // No integer operation wraps, in its place if it has one, else its operands.
  bool from_data = false;  // Its condition, bounds or value depend on memory or on floats.
  uint32_t varies = 0;     // The same for the loops around it, as in Symbol.
  bool may_take = false, may_skip = false;  // If
  Range trips;                              // For. For Allocate, the range of the size.
  std::optional<Affine> trip_count;         // For, where it is linear. It may be negative.
  std::map<ir::VarId, int> carried;  // Loops: variables read from an earlier iteration, by line.
  SymbolId counter = -1;             // For
  bool runs_to_end = false;          // For: nothing exits from it, or fails in it.
  int access = -1;                   // Load, Store, Update: its place in `accesses`.
};

// How the iterations of the region's loop share an array.
enum class Sharing {
  Unused,
  ReadOnly,
  Separate,     // What one iteration writes, no other touches.
  Scratch,      // Each iteration writes before it reads, so each thread may have a copy of its own.
  Accumulated,  // Only updated, by operations that commute.
  Conflicting,  // None of these could be shown.
};

struct ArrayFacts {
  Sharing sharing = Sharing::Unused;
  bool read = false, written = false;
  bool may_need_inspection = false;  // At build time: the arguments may not be enough to go on.
  // At a launch:
  char* data = nullptr;
  std::vector<int64_t> extents, strides;
  std::optional<Range> touched;  // Bytes, from `data`. Nothing when they cannot be bounded.
  // Shares bytes with another array, and one of the two is written; or is written and not
  // injective.
  bool aliased = false;
  std::vector<ir::ArrayId> aliases;
  bool injective = true;  // Different indexes select different bytes.
  // Accumulated: Add (for subtraction too), Mul, And, Or or Xor, on elements of this type.
  ir::Op combine = ir::Op::Add;
  ir::Type element;
};

enum class Verdict {
  Independent,
  AtLaunch,   // Only at build time: the arguments will decide.
  Undecided,  // It depends on data.
  Dependent,
};

struct Finding {
  Verdict verdict = Verdict::Independent;
  bool shares_update = false;  // Undecided: on threads, one write might undo another.
  // Dependent: only through scratch that the original loop may well give each thread.
  bool private_in_original = false;
  // The iterations before this one are independent, and so are those after it.
  std::optional<int64_t> pivot;
  int line = 0;
  std::string reason;  // Empty when independent. The cause, then on a second line the way out.
};

// What an inspector saw in a launch's data.
struct Observed {
  std::map<ir::ArrayId, Range> touched;  // For the arrays that it watches.
  // Whether an iteration touches an element of one of them that another writes, if it looked.
  std::optional<bool> clash;

  bool operator==(const Observed&) const = default;
};

struct Facts {
  const ir::Region* region = nullptr;  // Must outlive the facts.
  bool at_launch = false;
  std::vector<ir::Value> values;  // At a launch: the `in` variables, by VarId.
  int64_t trips = 0;              // At a launch.
  Observed observed;
  Symbols symbols;
  std::vector<StmtFacts> stmts;  // By StmtId.
  std::vector<Access> accesses;
  std::vector<ArrayFacts> arrays;
  // Whether the region's iterations may run at once, given private copies of Scratch arrays, and
  // private copies or atomics for Accumulated ones. If a Scratch array is not `dead`, the last
  // iteration must run on the real one.
  Finding finding;
  ir::Region::Slots slots;
  std::vector<ir::VarId> relied_on;  // The `in` variables whose values went into all this.

  SymbolId counter() const { return stmts[region->loop().id].counter; }
  const Access* access(const ir::Stmt& stmt) const {
    return stmt.id == ir::kNoStmt || stmts[stmt.id].access < 0 ? nullptr
                                                               : &accesses[stmts[stmt.id].access];
  }
};

// `arguments` is null at build time, when the facts are only good guesses.
// Takes a few microseconds for each ten statements.
Facts analyse(const ir::Region& region, const ir::Value* arguments = nullptr,
              Observed observed = {});

// Whether an analysis with these arguments, and the same observations, would find the same, but for
// the arrays' `data` and the floats in `values`. Takes tens of nanoseconds.
bool still_hold(const Facts& facts, const ir::Value* arguments);

// Whether one iteration of an inner loop may touch an element of the array that another writes.
Verdict conflicts_within(const Facts& facts, ir::StmtId loop, ir::ArrayId array);

// Whether the iterations of an inner For loop may run at once, within one iteration of the loops
// around it: for memory, and for variables other than state that commutes.
Verdict independence(const Facts& facts, const ir::Stmt& loop);

}  // namespace cyoffload::analysis
