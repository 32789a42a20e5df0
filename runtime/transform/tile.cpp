#include "transform/tile.hpp"

#include <algorithm>
#include <map>

#include "analysis/liveness.hpp"
#include "ir/walk.hpp"
#include "transform/grid.hpp"
#include "transform/jam.hpp"
#include "transform/stage.hpp"

namespace cyoffload::transform {

using namespace ir;
using analysis::Facts;

namespace {

constexpr int kSide = 16;  // Of a group, in threads.
constexpr int64_t kEnoughGroups = 256;
constexpr size_t kMaxJammedStatements = 60;

// Every thread must reach every barrier, so it has to be safe to go on after a failed check.
bool can_keep_going(const DeviceRegion& device) {
  if (device.has_private_memory(device.region.body)) return false;
  const Facts& facts = device.facts;
  bool fails = false;
  bool repeats = false;
  const bool unsafe = any_stmt(device.region.body, [&](const Stmt& stmt) {
    fails |= stmt.kind == Kind::Fail;
    repeats |=
        stmt.kind == Kind::Loop || (stmt.kind == Kind::For && facts.stmts[stmt.id].from_data);
    if (!stmt.touches_memory()) return false;
    const analysis::Access& access = *facts.access(stmt);

    const bool is_pointer = device.region.arrays[stmt.place.array].storage == Storage::Pointer;
    const bool always_inside = (access.in_bounds || is_pointer) && access.constraints.empty() &&
                               !from_data(access.address, facts.symbols);
    return stmt.kind == Kind::Load && !always_inside;
  });
  return !unsafe && !(fails && repeats);
}

// The inner loop runs along the first axis, unless the results lie the other way in memory.
bool inner_goes_first(const Facts& facts, StmtId outer, StmtId inner) {
  const auto write = std::ranges::find_if(
      facts.accesses, [](const analysis::Access& access) { return access.stmt->writes_memory(); });
  if (write == facts.accesses.end()) return true;
  const auto step = [&](StmtId loop) {
    return analysis::absolute(write->address.factor_of(facts.stmts[loop].counter));
  };
  return step(outer) == 0 || step(inner) <= step(outer);
}

// As many results for each thread as its registers hold, while there are groups enough.
int copies_along_each_axis(const Facts& facts, const Stmt& outer, const Stmt& inner) {
  size_t statements = 0;
  bool heavy = false;
  for_each_stmt(inner.body, [&](const Stmt& stmt) {
    ++statements;
    if (!stmt.is_loop()) return;
    heavy |= analysis::carried_by(stmt).size() > 2 || any_stmt(stmt.body, [](const Stmt& step) {
               bool slow = step.is_loop() || step.writes_memory();
               for_each_expr(step, [&](const Expr& expr) {
                 for_each_node(expr, [&](const Expr& node) {
                   slow |=
                       node->op == Op::Div || (node->op == Op::Call && node->function->cycles > 4);
                 });
               });
               return slow;
             });
  });
  int copies = statements > kMaxJammedStatements ? 1 : heavy ? 2 : 4;
  const auto tiles = [&](const Stmt& loop) {
    return facts.stmts[loop.id].trips.high / (kSide * copies);
  };
  while (copies > 1 && tiles(outer) * tiles(inner) < kEnoughGroups) copies /= 2;
  return copies;
}

class Tiler {
 public:
  explicit Tiler(DeviceRegion& device)
      : device_(device), region_(device.region), facts_(device.facts), forms_(region_) {}

  bool run(const std::vector<const Stmt*>& nest, int copies) {
    const StmtId outer = nest[nest.size() - 2]->id;
    const StmtId inner = nest.back()->id;

    const int outer_axis = inner_goes_first(facts_, outer, inner) ? 1 : 0;
    const auto trips = [&](StmtId loop) {
      return static_cast<int64_t>(facts_.stmts[loop].trips.high);
    };
    device_.grid[outer_axis] = {outer, trips(outer), kSide, int64_t{kSide} * copies};
    device_.grid[1 - outer_axis] = {inner, trips(inner), kSide, int64_t{kSide} * copies};
    if (nest.size() == 3) device_.grid[2] = {nest[0]->id, trips(nest[0]->id)};

    valid_ = region_.fresh("valid", kBool);
    bool fits = true;
    edit_stmts(region_.body, [&](Stmt& stmt) {
      if (stmt.kind != Kind::For) return;
      if (stmt.id == outer) fits &= split_outer(stmt, outer_axis);
      if (stmt.id == inner) fits = fits && split_inner(stmt, 1 - outer_axis);
    });
    if (!fits) return false;
    share_out_loops(device_, 2);
    replace_fails();
    predicate(region_.body, Variation(region_, region_.body));
    if (!is_in_step(region_.body, inner, Variation(region_, region_.body))) return false;
    if (!stage_operands(device_, axes_, forms_)) return false;
    region_.body = jam(region_, region_.body, {copies, copies});
    return true;
  }

 private:
  // Makes the loop go over tiles from `begin` to `end`. A copy past the end repeats the last
  // iteration, which makes its loads safe. Returns the iteration that it stands for.
  Expr split(Stmt& loop, int axis, const Expr& begin, const Expr& end) {
    const Expr length = integer(device_.grid[axis].per_group);
    TileAxis& tiled = axes_[axis];
    tiled = {
        .counter = loop.var,
        .first = region_.fresh("tile"),
        .last = sub(end, integer(1)),
        .position = add(DeviceRegion::thread_id(axis), mul(copy_number(axis), integer(kSide)))};
    Expr iteration = add(tiled.first, tiled.position);
    loop.body.insert(loop.body.begin(), set(loop.var, binary(Op::Min, iteration, tiled.last)));
    loop.var = tiled.first->id;
    loop.operands = {add(begin, mul(DeviceRegion::group_id(axis), length)), end,
                     mul(DeviceRegion::group_count(axis), length)};
    loop.number = 1;
    return iteration;
  }

  bool split_outer(Stmt& loop, int axis) {
    const std::vector<Expr> bounds = forms_.of(loop.id);
    if (bounds.empty() || as_integer(bounds[2]) != 1) return false;
    outer_valid_ = less(split(loop, axis, bounds[0], bounds[1]), bounds[1]);
    return true;
  }

  // Over a triangle the tiles cover what any of the outer iterations needs.
  bool split_inner(Stmt& loop, int axis) {
    const TileAxis& outer = axes_[1 - axis];
    const std::vector<Expr> bounds = forms_.of(loop.id);
    if (bounds.empty() || as_integer(bounds[2]) != 1) return false;
    const Expr& begin = bounds[0];
    const Expr& end = bounds[1];
    if (!follows(begin, outer.counter) || !follows(end, outer.counter)) return false;
    const Expr last = binary(
        Op::Min, add(outer.first, integer(device_.grid[1 - axis].per_group - 1)), outer.last);
    const Expr iteration = split(loop, axis, substitute(begin, {{outer.counter, outer.first}}),
                                 substitute(end, {{outer.counter, last}}));
    loop.body.insert(loop.body.begin(),
                     set(valid_->id, both(outer_valid_, both(binary(Op::Ge, iteration, begin),
                                                             less(iteration, end)))));
    return true;
  }

  // Whether the bound is fixed, or the counter plus something fixed.
  static bool follows(const Expr& bound, VarId counter) {
    if (!mentions(bound, counter) || bound->op == Op::Variable) return true;
    if (bound->op != Op::Add && bound->op != Op::Sub) return false;
    if (!mentions(bound->operands[1], counter)) return follows(bound->operands[0], counter);
    return bound->op == Op::Add && !mentions(bound->operands[0], counter) &&
           follows(bound->operands[1], counter);
  }

  void replace_fails() {
    edit_stmts(region_.body, [&](Stmt& stmt) {
      if (stmt.kind == Kind::Fail) stmt = device_.report_failure();
    });
  }

  // Only real iterations have effects, or touch what belongs to a pair of them.
  void predicate(Block& block, const Variation& variation, bool inside = false) const {
    for (Stmt& stmt : block) {
      if (variation.in_step(stmt)) {
        predicate(stmt.body, variation, inside);
        predicate(stmt.otherwise, variation, inside);
        continue;
      }
      const bool acts = any_stmt({stmt}, [&](const Stmt& part) {
        return part.writes_memory() || region_.assigns_state(part) ||
               (part.kind == Kind::Load &&
                variation.of_own_parts({.kind = Kind::Store, .place = part.place}) == 3);
      });
      if (acts && inside) stmt = branch(valid_, {std::move(stmt)});
      inside |= stmt.kind == Kind::Set && stmt.var == valid_->id;
    }
  }

  static bool is_in_step(const Block& block, StmtId loop, const Variation& variation) {
    return std::ranges::any_of(block, [&](const Stmt& stmt) {
      return variation.in_step(stmt) &&
             (stmt.id == loop || is_in_step(stmt.body, loop, variation) ||
              is_in_step(stmt.otherwise, loop, variation));
    });
  }

  DeviceRegion& device_;
  Region& region_;
  const Facts& facts_;
  ClosedForms forms_;
  std::array<TileAxis, 2> axes_;
  Expr valid_, outer_valid_;
};

}  // namespace

int tile_copies(const DeviceRegion& device) {
  const std::vector<const Stmt*> nest = parallel_nest(device);
  return nest.size() < 2 ? 0
                         : copies_along_each_axis(device.facts, **(nest.end() - 2), *nest.back());
}

bool tile(DeviceRegion& device, int copies) {
  if (device.max_group_size < kSide * kSide || !can_keep_going(device)) return false;
  const std::vector<const Stmt*> nest = parallel_nest(device);
  if (nest.size() < 2 || nest.size() > 3) return false;
  const bool long_enough = std::all_of(nest.end() - 2, nest.end(), [&](const Stmt* loop) {
    const analysis::StmtFacts& about = device.facts.stmts[loop->id];
    return about.trips.high >= kSide && !about.from_data;
  });
  device.keeps_going = true;
  return long_enough && Tiler(device).run(nest, copies);
}

}  // namespace cyoffload::transform
