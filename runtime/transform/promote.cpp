#include "transform/promote.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "transform/distance.hpp"
#include "transform/loops.hpp"

namespace cyoffload::transform {

using namespace ir;
using analysis::Facts;
using analysis::Sharing;

namespace {

constexpr size_t kMaxElements = 16;  // Of one array, in one loop.

bool apart(const Stmt& a, const Stmt& b) {
  const auto gap = constant_distance(a.place.offset, b.place.offset);
  if (!gap) return false;
  if (std::ranges::equal(a.place.indexes, b.place.indexes, same)) {
    return *gap >= a.element.bytes() || -*gap >= b.element.bytes();
  }
  int differing = 0;
  for (size_t axis = 0; axis < a.place.indexes.size(); ++axis) {
    const auto steps = constant_distance(a.place.indexes[axis], b.place.indexes[axis]);
    if (!steps) return false;
    differing += *steps != 0 ? 1 : 0;
  }
  return differing == 1 && *gap == 0 && a.element == b.element;
}

class Promoter {
 public:
  Promoter(Region& region, const Facts& facts, analysis::Assumptions& assumptions)
      : region_(region), facts_(facts), assumptions_(assumptions) {}

  Block promote(Stmt loop) {
    if (loop.kind != Kind::For || (facts_.at_launch ? leaves_early(loop.body) : escapes(loop.body)))
      return {std::move(loop)};
    Block before;
    Block after;
    for (ArrayId array = 0; array < static_cast<ArrayId>(facts_.arrays.size()); ++array) {
      for (const Stmt& element : elements_of(loop, array))
        hold_in_variable(loop, element, before, after);
    }
    if (before.empty()) return {std::move(loop)};
    const Expr runs = less(loop.operands[0], loop.operands[1]);
    before.push_back(std::move(loop));
    append(before, std::move(after));
    return {branch(runs, std::move(before))};
  }

 private:
  // One access to each element, if the loop touches the array only at a few fixed ones.
  Block elements_of(const Stmt& loop, ArrayId array) const {
    const analysis::ArrayFacts& about = facts_.arrays[array];
    if (about.sharing != Sharing::Separate || about.aliased || !region_.arrays[array].on_host())
      return {};
    const std::set<VarId> changing = changed_by(loop);
    Block elements;
    const bool unfit = any_stmt(loop.body, [&](const Stmt& stmt) {
      if (!stmt.touches_memory() || stmt.place.array != array) return false;
      const bool moves = mentions_any(stmt.place, changing);
      if (std::ranges::any_of(elements, [&](const Stmt& seen) { return same_element(seen, stmt); }))
        return false;
      const bool distinct =
          std::ranges::all_of(elements, [&](const Stmt& seen) { return apart(seen, stmt); });
      elements.push_back(stmt);
      return moves || !distinct || elements.size() > kMaxElements;
    });
    if (unfit) return {};
    std::erase_if(elements, [&](const Stmt& element) {
      return (escapes(loop.body) || !is_surely_written(loop, element)) && !is_surely_there(element);
    });
    return elements;
  }

  static bool is_surely_written(const Stmt& loop, const Stmt& element) {
    return std::ranges::any_of(loop.body, [&](const Stmt& stmt) {
      return stmt.writes_memory() && same_element(stmt, element);
    });
  }

  // Whether it may be read even if the loop never comes to it.
  bool is_surely_there(const Stmt& element) const {
    const analysis::Access* access = facts_.access(element);
    if (!facts_.at_launch || access == nullptr || !access->in_bounds || !access->by_index)
      return false;
    return std::ranges::none_of(access->constraints, [&](const analysis::Affine& constraint) {
      return std::ranges::any_of(access->indexes, [&](const analysis::Affine& index) {
        return !index.is_constant() && !constraint.is_constant() &&
               constraint.terms.back().symbol <= index.terms.back().symbol;
      });
    });
  }

  void hold_in_variable(Stmt& loop, const Stmt& element, Block& before, Block& after) {
    const ArrayId array = element.place.array;
    const bool surely_written = is_surely_written(loop, element);
    const VarId held = region_.add_variable(region_.arrays[array].name, element.element);
    const VarId changed = region_.add_variable("changed", kBool);
    Stmt first = load(held, element.element, element.place);
    Stmt last = store(element.place, region_.read(held));
    first.id = last.id = element.id;
    first.line = last.line = element.line;
    replace_stmts(loop.body, [&](Stmt stmt) -> Block {
      if (!stmt.touches_memory() || !same_element(stmt, element)) return {std::move(stmt)};
      Stmt assignment =
          stmt.kind == Kind::Load
              ? set(stmt.var, region_.read(held))
              : set(held, stmt.kind == Kind::Store ? stmt.operands[0]
                                                   : updated_value(stmt, region_.read(held)));
      assignment.id = stmt.id;
      assignment.line = stmt.line;
      if (stmt.kind == Kind::Load || surely_written) return {std::move(assignment)};
      return {std::move(assignment), set(changed, boolean(true))};
    });
    before.push_back(std::move(first));
    if (!surely_written) before.push_back(set(changed, boolean(false)));
    after.push_back(surely_written ? std::move(last)
                                   : branch(region_.read(changed), {std::move(last)}));
    assumptions_.unaliased = true;
    assumptions_.separate.insert(array);
  }

  Region& region_;
  const Facts& facts_;
  analysis::Assumptions& assumptions_;
};

// Outermost first, so that an element is held for as long as it can be.
void promote_in(Block& block, Promoter& promoter) {
  Block result;
  for (Stmt& stmt : block) append(result, promoter.promote(std::move(stmt)));
  for (Stmt& stmt : result) {
    promote_in(stmt.body, promoter);
    promote_in(stmt.otherwise, promoter);
  }
  block = std::move(result);
}

}  // namespace

Region promote_elements(Region region, const Facts& facts, analysis::Assumptions& assumptions) {
  Promoter promoter(region, facts, assumptions);
  promote_in(region.loop().body, promoter);
  return region;
}

}  // namespace cyoffload::transform
