#include "transform/jam.hpp"

#include <map>

#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr std::string_view kCopy[] = {"copy.0", "copy.1"};

class Jammer {
 public:
  Jammer(Region& region, Variation variation, std::array<int, 2> copies)
      : region_(region), variation_(std::move(variation)), copies_(copies) {}

  Block run(const Block& block) {
    Block result;
    for (const Stmt& stmt : block) {
      if (variation_.in_step(stmt)) {
        Stmt& shared = result.emplace_back(stmt);
        shared.body = run(stmt.body);
        shared.otherwise = run(stmt.otherwise);
        continue;
      }
      const unsigned axes = variation_.of_whole(stmt);
      for (int second = 0; second < ((axes & 2) != 0 ? copies_[1] : 1); ++second) {
        for (int first = 0; first < ((axes & 1) != 0 ? copies_[0] : 1); ++first) {
          append(result, copy_of(stmt, {first, second}));
        }
      }
    }
    return result;
  }

 private:
  Block copy_of(const Stmt& stmt, std::array<int, 2> copy) {
    std::set<VarId> used = assigned_in({stmt});
    used.merge(read_in({stmt}));
    std::map<VarId, VarId> renamed;
    for (const VarId id : used) {
      const unsigned axes = variation_.of(region_.read(id));
      if (axes == 0) continue;
      const auto [entry, is_new] =
          names_.try_emplace({id, (axes & 1) != 0 ? copy[0] : 0, (axes & 2) != 0 ? copy[1] : 0});
      if (is_new)
        entry->second =
            region_.add_variable(region_.variables[id].name, region_.variables[id].type);
      renamed[id] = entry->second;
    }
    Block block = duplicate(region_, {stmt}, renamed);
    edit_stmts(block, [&](Stmt& inner) {
      edit_exprs(inner, [&](const Expr& expr) {
        return rewrite(expr, [&](const Expr& node) {
          return node->name == kCopy[0]   ? integer(copy[0])
                 : node->name == kCopy[1] ? integer(copy[1])
                                          : node;
        });
      });
    });
    return block;
  }

  Region& region_;
  Variation variation_;
  std::array<int, 2> copies_;
  std::map<std::array<int, 3>, VarId> names_;
};

}  // namespace

Expr copy_number(int axis) { return intrinsic(std::string(kCopy[axis]), kI64); }

Variation::Variation(const Region& region, const Block& block, analysis::Variables common)
    : common_(std::move(common)), of_variable_(region.variables.size()) {
  for (const State& state : region.state) common_.insert(state.var);
  while (spread(block, 0)) {
  }
}

unsigned Variation::of(const Expr& expr) const {
  unsigned axes = expr->op == Op::Variable ? of_variable_[expr->id]
                  : expr->name == kCopy[0] ? 1
                  : expr->name == kCopy[1] ? 2
                                           : 0;
  for (const Expr& operand : expr->operands) axes |= of(operand);
  return axes;
}

unsigned Variation::of_own_parts(const Stmt& stmt) const {
  if (stmt.kind == Kind::Update || (stmt.assigns() && common_.contains(stmt.var))) return 3;
  unsigned axes = stmt.assigns() ? of_variable_[stmt.var] : 0;
  for_each_expr(stmt, [&](const Expr& expr) { axes |= of(expr); });
  return axes;
}

unsigned Variation::of_whole(const Stmt& stmt) const {
  unsigned axes = of_own_parts(stmt);
  for (const Block* part : {&stmt.body, &stmt.otherwise}) {
    for (const Stmt& inner : *part) axes |= of_whole(inner);
  }
  return axes;
}

bool Variation::in_step(const Stmt& stmt) const {
  return (stmt.kind == Kind::For || stmt.kind == Kind::If) && of_own_parts(stmt) == 0;
}

// Whatever is repeated as a whole needs its own variables in each copy.
bool Variation::spread(const Block& block, unsigned control) {
  bool changed = false;
  for (const Stmt& stmt : block) {
    const unsigned axes = control | (in_step(stmt) ? 0 : of_whole(stmt));
    if (stmt.assigns() && !common_.contains(stmt.var)) {
      changed |= (axes & ~of_variable_[stmt.var]) != 0;
      of_variable_[stmt.var] |= axes;
    }
    changed |= spread(stmt.body, axes);
    changed |= spread(stmt.otherwise, axes);
  }
  return changed;
}

Block jam(Region& region, const Block& block, std::array<int, 2> copies,
          analysis::Variables common) {
  return Jammer(region, Variation(region, block, std::move(common)), copies).run(block);
}

Block jam_iterations(Region& region, const Stmt& loop, const Expr& first, const Expr& gap,
                     int copies, analysis::Variables common) {
  Block body{set(loop.var, add(first, mul(copy_number(0), gap)))};
  append(body, duplicate(region, loop.body));
  return jam(region, body, {copies, 1}, std::move(common));
}

}  // namespace cyoffload::transform
