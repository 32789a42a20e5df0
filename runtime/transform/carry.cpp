#include "transform/carry.hpp"

#include <algorithm>
#include <utility>

#include "ir/walk.hpp"
#include "transform/distance.hpp"
#include "transform/loops.hpp"
#include "transform/updates.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

bool equal(const Expr& a, const Expr& b) { return constant_distance(a, b) == 0; }

Place with_values(Place place, const std::map<VarId, Expr>& values) {
  for (Expr& index : place.indexes) index = substitute(index, values);
  place.offset = substitute(place.offset, values);
  return place;
}

class Carrier {
 public:
  Carrier(Region& region, const analysis::Facts& facts, analysis::Assumptions& assumptions)
      : region_(region), facts_(facts), assumptions_(assumptions) {}

  Block carry(Stmt loop) {
    // Past a barrier another thread may have written, and an allocation starts afresh.
    const auto forgets = [](const Stmt& stmt) {
      return stmt.kind == Kind::Effect || stmt.kind == Kind::Allocate;
    };
    if (loop.kind != Kind::For || loop.id == facts_.region->loop().id ||
        !as_integer(loop.operands[2]) || any_stmt(loop.body, forgets))
      return {std::move(loop)};
    Block before;
    for (const ArrayId array : written_in(loop.body)) carry_array(loop, array, before);
    if (before.empty()) return {std::move(loop)};
    const Expr runs = less(loop.operands[0], loop.operands[1]);
    before.push_back(std::move(loop));
    return {branch(runs, std::move(before))};
  }

 private:
  // The array's only write, if every whole iteration makes it.
  static Block::iterator sole_write(Block& body, ArrayId array) {
    const auto writes = [&](const Stmt& stmt) {
      return stmt.writes_memory() && stmt.place.array == array;
    };
    int count = 0;
    for_each_stmt(body, [&](const Stmt& stmt) { count += writes(stmt); });
    return count == 1 ? std::ranges::find_if(body, writes) : body.end();
  }

  static bool follows_only_the_counter(const Stmt& loop, const Place& place) {
    const std::set<VarId> changing = assigned_in(loop.body);
    return !changing.contains(loop.var) && !mentions_any(place, changing);
  }

  // Whether `read` loads, one iteration later, what `write` stores.
  bool trails(const Stmt& loop, const Stmt& read, const Stmt& write) const {
    if (read.kind != Kind::Load || read.place.array != write.place.array ||
        read.element != write.element || !follows_only_the_counter(loop, read.place))
      return false;
    const Place next =
        with_values(read.place, {{loop.var, add(region_.read(loop.var), loop.operands[2])}});
    return equal(next.offset, write.place.offset) &&
           std::ranges::equal(next.indexes, write.place.indexes, equal);
  }

  void carry_array(Stmt& loop, ArrayId array, Block& before) {
    const auto write = sole_write(loop.body, array);
    if (write == loop.body.end() || write->id == kNoStmt || array >= std::ssize(facts_.arrays) ||
        !follows_only_the_counter(loop, write->place))
      return;
    const bool writes_others = written_in(loop.body).size() > 1;
    if (writes_others && facts_.arrays[array].aliased) return;

    // The first iteration's load moves before the loop, so nothing may stand guard over it.
    const auto guarded =
        std::find_if(loop.body.begin(), write, [](const Stmt& stmt) { return escapes({stmt}); });
    const auto is_trailing = [&](const Stmt& stmt) { return trails(loop, stmt, *write); };
    const auto first = std::find_if(loop.body.begin(), guarded, is_trailing);
    if (first == guarded) return;

    const Expr held = region_.fresh(region_.arrays[array].name, write->element);
    before.push_back(*first);
    before.back().var = held->id;
    before.back().place = with_values(first->place, {{loop.var, loop.operands[0]}});
    for (auto stmt = first; stmt != write; ++stmt) {
      if (is_trailing(*stmt)) *stmt = set(stmt->var, held);
    }
    const Block stored = store_through(*write, held);
    loop.body.insert(loop.body.erase(write), stored.begin(), stored.end());
    assumptions_.unaliased |= writes_others;
  }

  static Block store_through(const Stmt& write, const Expr& held) {
    Block block = write.kind == Kind::Update ? load_and_store(write, held) : Block{write};
    const Expr value = std::exchange(block.back().operands[0], held);
    block.insert(block.end() - 1, set(held->id, value));
    return block;
  }

  Region& region_;
  const analysis::Facts& facts_;
  analysis::Assumptions& assumptions_;
};

}  // namespace

Region carry_stored_values(Region region, const analysis::Facts& facts,
                           analysis::Assumptions& assumptions) {
  Carrier carrier(region, facts, assumptions);
  replace_stmts(region.body, [&](Stmt stmt) { return carrier.carry(std::move(stmt)); });
  return region;
}

}  // namespace cyoffload::transform
