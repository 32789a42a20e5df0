#include "transform/simd/join_stores.hpp"

#include <algorithm>
#include <utility>

#include "analysis/liveness.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

bool writes(const Stmt& stmt) { return any_stmt({stmt}, &Stmt::writes_memory); }

void store_into_variable(Stmt& store, const Expr& value) {
  store = {.kind = Kind::Set, .id = store.id, .var = value->id, .operands = store.operands};
}

// Whether each path through the block ends its use of memory with its first write, if it has one,
// and that is a store to this element.
bool only_replaces(const Block& block, const Stmt& element) {
  const auto write = std::ranges::find_if(block, writes);
  if (write == block.end()) return true;
  if (any_stmt({write + 1, block.end()}, &Stmt::touches_memory)) return false;
  return write->kind == Kind::If
             ? only_replaces(write->body, element) && only_replaces(write->otherwise, element)
             : write->kind == Kind::Store && same_element(*write, element);
}

// As in `a[i] = x; if x > 1: a[i] = 1`. Where no arm stores, the first value is stored again.
void join_corrections(Region& region, Block& block) {
  for (size_t first = 0; first < block.size(); ++first) {
    if (block[first].kind != Kind::Store) continue;
    const auto choice = std::find_if(block.begin() + first + 1, block.end(), writes);
    if (choice == block.end() || choice->kind != Kind::If || escapes({*choice}) ||
        !only_replaces({*choice}, block[first]) ||
        mentions_any(block[first].place, assigned_in({block.begin() + first, choice + 1})))
      continue;
    const Expr value = region.fresh("stored", block[first].element);
    const Stmt start = set(value->id, std::exchange(block[first].operands[0], value));
    for (Block* arm : {&choice->body, &choice->otherwise}) {
      edit_stmts(*arm, [&](Stmt& stmt) {
        if (stmt.kind == Kind::Store) store_into_variable(stmt, value);
      });
    }
    block.insert(choice + 1, Stmt(block[first]));
    block.insert(block.begin() + first++, start);
  }
}

// What only one arm sets would seem to come from an earlier iteration, so a variable that both set
// takes it to the rest of that arm.
void pass_on(Region& region, Block& arm, Block& other, Block& rest) {
  const std::set<VarId> needed = analysis::live_into(rest);
  for (const VarId id : assigned_in(arm)) {
    if (!needed.contains(id)) continue;
    const Expr copy = region.fresh(region.variables[id].name, region.variables[id].type);
    arm.push_back(set(copy->id, region.read(id)));
    other.push_back(set(copy->id, constant(copy->type, {})));
    rest.insert(rest.begin(), set(id, copy));
  }
}

// If both arms first write one element, cuts the branch in two at that store.
Block join_arms(Region& region, Stmt choice) {
  const auto one = std::ranges::find_if(choice.body, writes);
  const auto other = std::ranges::find_if(choice.otherwise, writes);
  if (one == choice.body.end() || other == choice.otherwise.end() || one->kind != Kind::Store ||
      other->kind != Kind::Store || !same_element(*one, *other) || escapes({choice}) ||
      mentions_any(one->place, assigned_in({choice})))
    return {std::move(choice)};
  Stmt store = *one;
  store.operands[0] = region.fresh("stored", store.element);
  store_into_variable(*one, store.operands[0]);
  store_into_variable(*other, store.operands[0]);
  const Expr taken = region.fresh("taken", kBool);
  Stmt rest = branch(taken, {one + 1, choice.body.end()}, {other + 1, choice.otherwise.end()});
  if (rest.body.empty() && rest.otherwise.empty()) return {std::move(choice), std::move(store)};
  choice.body.erase(one + 1, choice.body.end());
  choice.otherwise.erase(other + 1, choice.otherwise.end());
  pass_on(region, choice.body, choice.otherwise, rest.body);
  pass_on(region, choice.otherwise, choice.body, rest.otherwise);
  const Stmt test = set(taken->id, std::exchange(choice.operands[0], taken));
  Block result{test, std::move(choice), std::move(store)};
  append(result, join_arms(region, std::move(rest)));
  return result;
}

}  // namespace

Region join_stores(Region region) {
  replace_stmts(region.body, [&](Stmt stmt) -> Block {
    join_corrections(region, stmt.body);
    join_corrections(region, stmt.otherwise);
    if (stmt.kind != Kind::If) return {std::move(stmt)};
    return join_arms(region, std::move(stmt));
  });
  return region;
}

}  // namespace cyoffload::transform
