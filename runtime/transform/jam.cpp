#include "transform/jam.hpp"

#include <algorithm>
#include <map>

#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr std::string_view kCopy[] = {"copy.0", "copy.1"};

class Jammer {
 public:
  Jammer(Region& region, std::array<int, 2> copies)
      : region_(region), variation_(region), copies_(copies) {}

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

Variation::Variation(const Region& region)
    : region_(region), of_variable_(region.variables.size()) {
  while (spread(region.body, 0)) {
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
    if (stmt.assigns() && std::ranges::count(region_.state, stmt.var, &State::var) == 0) {
      changed |= (axes & ~of_variable_[stmt.var]) != 0;
      of_variable_[stmt.var] |= axes;
    }
    changed |= spread(stmt.body, axes);
    changed |= spread(stmt.otherwise, axes);
  }
  return changed;
}

Region jam(Region region, std::array<int, 2> copies) {
  const Block body = region.body;
  Block jammed = Jammer(region, copies).run(body);
  region.body = std::move(jammed);
  return region;
}

}  // namespace cyoffload::transform
