#include "transform/simd/interior.hpp"

#include <algorithm>
#include <utility>

#include "analysis/liveness.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/simd/edge_forms.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int kMostStatementsToTriple = 400;
constexpr int64_t kFewestSplitTrips = 32;

bool is_constant(const Expr& expr) { return expr->op == Op::Constant; }

Expr is_far_from_wrapping(const Expr& value) {
  return less(cast(kU64, add(value, integer(kFarFromWrapping))),
              integer(2 * kFarFromWrapping, kU64));
}

class Splitter {
 public:
  Splitter(Region& region, const Stmt& loop) : region_(region), loop_(loop), forms_(region, loop) {}

  // Empty unless neighbouring iterations come to touch neighbouring memory.
  Block split() {
    Stmt interior = loop_;
    mend(interior.body);
    if (!gains_) return {};
    const Expr begin = region_.fresh("begin"), end = region_.fresh("end");
    const Expr first = region_.fresh("first"), last = region_.fresh("last");
    Block result = std::move(forms_.preamble);
    append(result, {set(begin->id, loop_.operands[0]), set(end->id, loop_.operands[1])});
    append(result, find_interior(begin, end, first, last));
    interior.operands = {first, last, integer(1)};
    append(result, {edge(begin, first), std::move(interior), edge(last, end)});
    return result;
  }

 private:
  void mend(Block& block) {
    for (Stmt& stmt : block) {
      if (stmt.touches_memory()) mend(stmt.place);
      if (stmt.kind == Kind::If) {
        const EdgeForms::Known before = forms_.known;
        mend(stmt.body);
        const EdgeForms::Known taken = std::exchange(forms_.known, before);
        mend(stmt.otherwise);
        forms_.join(stmt, before, taken);
      } else if (stmt.is_loop() || stmt.kind == Kind::Block) {
        if (stmt.is_loop()) forms_.enter(stmt);
        mend(stmt.body);
        forms_.known.forget(changed_by(stmt));
      } else if (stmt.assigns()) {
        forms_.assign(stmt);
      }
    }
  }

  void mend(Place& place) {
    const std::vector<Expr>& strides = region_.arrays[place.array].strides;
    const bool fortran_order = strides.size() > 1 && as_integer(strides.front());
    for (size_t axis = 0; axis < strides.size(); ++axis) {
      const bool is_minor = axis == (fortran_order ? 0 : strides.size() - 1) ||
                            std::ranges::all_of(strides.begin() + axis, strides.end(), is_constant);
      place.indexes[axis] = mended(place.indexes[axis], is_minor);
    }
    place.offset = mended(place.offset, true);
  }

  Expr mended(const Expr& index, bool is_minor) {
    if (const std::optional<EdgeForm> form = forms_.of(index)) {
      if (!form->mended) return index;
      needs_.insert(needs_.end(), form->needs.begin(), form->needs.end());
      gains_ |= is_minor && form->slope != 0;
      return forms_.spell(*form);
    }
    if (index->op != Op::Add && index->op != Op::Sub && index->op != Op::Mul) return index;
    is_minor &= index->op != Op::Mul || std::ranges::any_of(index->operands, is_constant);
    return with_operands(
        index, {mended(index->operands[0], is_minor), mended(index->operands[1], is_minor)});
  }

  // The interior goes from `first` to below `last`.
  Block find_interior(const Expr& begin, const Expr& end, const Expr& first, const Expr& last) {
    const Expr holds = region_.fresh("holds", kBool);
    Block block{set(first->id, begin), set(last->id, end),
                set(holds->id, both(is_far_from_wrapping(begin), is_far_from_wrapping(end)))};
    Needs distinct;
    add_needs(distinct, needs_);
    for (const auto& [slope, least] : distinct) {
      block.push_back(set(holds->id, both(holds, is_far_from_wrapping(least))));
      block.push_back(slope == 0  ? set(holds->id, both(holds, binary(Op::Ge, least, integer(0))))
                      : slope > 0 ? set(first->id, binary(Op::Max, first, unary(Op::Neg, least)))
                                  : set(last->id, binary(Op::Min, last, add(least, integer(1)))));
    }
    block.push_back(
        guard(negated(both(holds, less(first, last))), {set(first->id, end), set(last->id, end)}));
    return block;
  }

  // A guard, so that it counts for nothing when the interior's lanes are chosen.
  Stmt edge(const Expr& begin, const Expr& end) {
    std::map<VarId, VarId> counters;
    for_each_stmt({loop_}, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::For) counters[stmt.var] = region_.add_variable("edge", kI64);
    });
    Block copy = duplicate(region_, {loop_}, counters);
    edit_stmts(copy, [](Stmt& stmt) { stmt.id = stmt.is_loop() ? kNoStmt : stmt.id; });
    copy[0].operands = {begin, end, integer(1)};
    return guard(less(begin, end), std::move(copy));
  }

  Region& region_;
  const Stmt& loop_;
  EdgeForms forms_;
  Needs needs_;
  bool gains_ = false;
};

// A float reduction's order must be the same in all variants.
bool may_split(const Region& region, const Stmt& loop) {
  if (loop.kind != Kind::For || loop.id == kNoStmt) return false;
  int statements = 0;
  const bool sums_floats = any_stmt(loop.body, [&](const Stmt& stmt) {
    ++statements;
    return region.assigns_state(stmt) && region.state_of(stmt.var)->commutes &&
           region.variables[stmt.var].type.is_float();
  });
  const auto trips = as_integer(sub(loop.operands[1], loop.operands[0]));
  return !sums_floats && statements <= kMostStatementsToTriple &&
         trips.value_or(kFewestSplitTrips) >= kFewestSplitTrips;
}

// Outermost first, since a filter's own short loops move the index too.
bool split_in(Region& region, Block& block) {
  bool any = false;
  Block result;
  for (Stmt& stmt : block) {
    Block parts = may_split(region, stmt) ? Splitter(region, stmt).split() : Block{};
    any |= !parts.empty();
    if (parts.empty()) {
      for (Block* part : {&stmt.body, &stmt.otherwise}) any |= split_in(region, *part);
      parts.push_back(std::move(stmt));
    }
    append(result, std::move(parts));
  }
  block = std::move(result);
  return any;
}

}  // namespace

std::optional<Region> split_off_edges(Region region) {
  Block body = std::move(region.body);
  if (!split_in(region, body)) return std::nullopt;
  region.body = std::move(body);
  analysis::drop_dead_code(region);
  return region;
}

}  // namespace cyoffload::transform
