#include "transform/simd/spread.hpp"

#include <algorithm>
#include <utility>

#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/simd/shapes.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

class Spreader {
 public:
  Spreader(Region& region, StmtId loop)
      : region_(region), loop_(loop), number_(region.fresh("partial")) {}

  // `incoming` receives each partial result before the merge.
  void add(VarId id, const Expr& identity, VarId incoming) {
    const Variable var = region_.variables[id];
    const Type stored = var.type.is_bool() ? kI32 : var.type;
    const ArrayId array = region_.add_array(
        {.name = var.name, .storage = Storage::Local, .itemsize = kPartials * stored.bytes()});
    const auto at = [&](const Expr& number) {
      return Place{array, {}, mul(number, integer(stored.bytes()))};
    };
    const auto read = [&](VarId into, const Expr& number) -> Block {
      const Expr held = region_.fresh(var.name, stored);
      return {load(held->id, stored, at(number)), set(into, cast(var.type, held))};
    };
    starts_.push_back(store(at(number_), cast(stored, identity)));
    append(ends_, read(incoming, number_));

    Stmt& loop = *find_loop(region_.body, loop_);
    const Expr own = region_.fresh(var.name, var.type);
    Block body = read(own->id, partial_number(region_, loop));
    append(body, duplicate(region_, loop.body, {{id, own->id}}));
    body.push_back(store(at(partial_number(region_, loop)), cast(stored, own)));
    loop.body = std::move(body);
  }

  // Puts the start and the merge around `block`.
  Block around(Block block, Block merge) {
    if (starts_.empty()) return block;
    append(ends_, std::move(merge));
    block.insert(block.begin(), each_partial(std::move(starts_)));
    block.push_back(each_partial(std::move(ends_)));
    return block;
  }

 private:
  Stmt each_partial(Block body) const {
    return for_loop(number_->id, integer(0), integer(kPartials), integer(1), std::move(body));
  }

  Region& region_;
  StmtId loop_;
  Expr number_;
  Block starts_, ends_;
};

// Partial results are numbered from the loop's start, which its body may assign.
void fix_start(Region& region, StmtId id) {
  const Stmt& loop = *find_loop(region.body, id);
  if (!mentions_any(loop.operands[0], changed_by(loop))) return;
  const VarId start = region.add_variable("start", kI64);
  replace_loop(region.body, id, [&](Stmt stmt) -> Block {
    return {set(start, std::exchange(stmt.operands[0], region.read(start))), std::move(stmt)};
  });
}

}  // namespace

Region spread_state(Region region, StmtId loop, const std::set<VarId>& state) {
  std::set<VarId> spread;
  std::ranges::set_intersection(state, changed_by(*find_loop(region.body, loop)),
                                std::inserter(spread, spread.end()));
  if (spread.empty()) return region;
  fix_start(region, loop);
  Spreader spreader(region, loop);
  for (const State& entry : region.state) {
    if (spread.contains(entry.var)) spreader.add(entry.var, entry.identity, entry.incoming);
  }
  Block merge = region.merge;
  std::erase_if(
      merge, [&](const Stmt& stmt) { return !std::ranges::includes(spread, assigned_in({stmt})); });
  region.body = spreader.around(std::move(region.body), std::move(merge));
  return region;
}

}  // namespace cyoffload::transform
