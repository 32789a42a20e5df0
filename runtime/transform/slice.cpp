#include "transform/slice.hpp"

#include <algorithm>

#include "analysis/liveness.hpp"
#include "analysis/taint.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/search.hpp"
#include "transform/simplify.hpp"

namespace cyoffload::transform {

using namespace ir;
using analysis::reads_any;
using analysis::spread_taint;

namespace {

bool only_fails(const Stmt& stmt) {
  return stmt.kind == Kind::If && stmt.otherwise.empty() && stmt.body.size() == 1 &&
         stmt.body[0].kind == Kind::Fail && stmt.body[0].number < kLooksBack;
}

Block without_effect(Stmt stmt, const std::set<ArrayId>& watched) {
  Block result;
  if (stmt.touches_memory() && watched.contains(stmt.place.array)) {
    result.push_back(store(stmt.place, cast(stmt.element, integer(stmt.writes_memory() ? 1 : 0))));
  }
  if (!stmt.writes_memory() && stmt.kind != Kind::Allocate) result.push_back(std::move(stmt));
  return result;
}

Region without_checks(Region region, const std::function<bool(const Stmt&)>& is_dropped) {
  replace_stmts(region.body, [&](Stmt stmt) {
    return only_fails(stmt) && is_dropped(stmt) ? Block{} : Block{std::move(stmt)};
  });
  return simplify(std::move(region));
}

// What follows from the counters and floats that are not needed.
std::set<VarId> idle_variables(const Region& region, const std::set<VarId>& needed) {
  std::set<VarId> idle;
  for_each_stmt(region.loop().body, [&](const Stmt& stmt) {
    const bool is_source =
        stmt.kind == Kind::For || (stmt.assigns() && region.variables[stmt.var].type.is_float());
    if (is_source && !needed.contains(stmt.var)) idle.insert(stmt.var);
  });
  idle = spread_taint(region, std::move(idle), {});
  std::erase_if(idle, [&](VarId id) { return needed.contains(id); });
  return idle;
}

// A check is worth keeping only if it protects something that is kept for another reason. That may
// be the branch that leads to another check.
Region without_idle_checks(const Region& region) {
  std::set<VarId> needed = read_in(without_checks(region, [](const Stmt&) { return true; }).body);
  while (true) {
    const std::set<VarId> idle = idle_variables(region, needed);
    Region result =
        without_checks(region, [&](const Stmt& check) { return reads_any(check, idle); });
    const std::set<VarId> read = read_in(result.body);
    if (std::ranges::none_of(idle, [&](VarId id) { return read.contains(id); })) return result;
    needed.insert(read.begin(), read.end());
  }
}

// Where written data only chooses between accesses to views, all of them are counted.
void take_both_branches(Region& region, const std::set<VarId>& tainted) {
  const auto is_view_access = [&](const Stmt& stmt) {
    return stmt.kind == Kind::Store && region.arrays[stmt.place.array].storage == Storage::View;
  };
  replace_stmts(region.body, [&](Stmt stmt) -> Block {
    if (stmt.kind != Kind::If || !reads_any(stmt, tainted)) return {std::move(stmt)};
    if (only_fails(stmt)) return {};
    if (!std::ranges::all_of(stmt.body, is_view_access) ||
        !std::ranges::all_of(stmt.otherwise, is_view_access))
      return {std::move(stmt)};
    append(stmt.body, std::move(stmt.otherwise));
    return std::move(stmt.body);
  });
}

// A loop whose iterations have come to be all alike need run only one.
Block run_once(Stmt loop) {
  if (loop.kind != Kind::For || read_in(loop.body).contains(loop.var) ||
      !analysis::carried_by(loop).empty())
    return {std::move(loop)};
  return {branch(less(loop.operands[0], loop.operands[1]), std::move(loop.body))};
}

}  // namespace

std::optional<Region> slice(Region region, const std::set<ArrayId>& watched) {
  const std::set<ArrayId> written = written_in(region.body);
  region.state.clear();
  region.merge.clear();
  for (Variable& var : region.variables) var.out = var.reorder = false;
  replace_stmts(region.body, [&](Stmt stmt) { return without_effect(std::move(stmt), watched); });
  region = without_idle_checks(region);
  take_both_branches(region, spread_taint(region, {}, written));
  region = simplify(std::move(region));
  replace_stmts(region.loop().body, run_once);
  const bool needs_written = any_stmt(region.body, [&](const Stmt& stmt) {
    return stmt.kind == Kind::Load &&
           (written.contains(stmt.place.array) || !region.arrays[stmt.place.array].on_host());
  });
  return needs_written ? std::nullopt : std::optional(std::move(region));
}

}  // namespace cyoffload::transform
