#include "compile/prepared.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/prepare.hpp"
#include "transform/search.hpp"
#include "transform/simplify.hpp"
#include "transform/slice.hpp"

namespace cyoffload::compile {

using namespace ir;

namespace {

// In the order of the text.
bool is_assigned_before_it_is_read(const Region& region, VarId id) {
  bool read = false;
  any_stmt(region.body, [&](const Stmt& stmt) {
    read = transform::reads_variable(stmt, id);
    return transform::uses_variable(stmt, id);
  });
  return !read;
}

// The variables that analysis takes to be carried, although every iteration may in fact assign
// them.
std::set<VarId> doubtful_variables(const analysis::Facts& facts) {
  const Region& region = *facts.region;
  std::set<VarId> doubtful;
  for (const auto& [id, line] : facts.stmts[region.loop().id].carried) {
    if (!region.variables[id].out && is_assigned_before_it_is_read(region, id)) doubtful.insert(id);
  }
  return doubtful;
}

Prepared analysed(Region region, std::optional<Region> search = std::nullopt) {
  auto kept = std::make_unique<const Region>(std::move(region));
  analysis::Facts facts = analysis::analyse(*kept);
  return {std::move(kept), std::move(facts), std::move(search)};
}

}  // namespace

Prepared prepare_with_search(const Region& as_written) {
  const bool leaves =
      any_stmt(as_written.body, [](const Stmt& stmt) { return stmt.kind == Kind::Leave; });
  Prepared plain =
      analysed(transform::prepare(leaves ? transform::fail_on_leaving(as_written) : as_written));
  const std::set<VarId> doubtful = doubtful_variables(plain.facts);
  if (!leaves && doubtful.empty()) return plain;
  Region region = transform::finalise(
      transform::simplify(transform::fail_on_looking_back(*plain.region, doubtful)));
  std::optional<Region> search = transform::slice(region, {});
  if (!search) return leaves ? analysed(transform::prepare(as_written)) : std::move(plain);
  // The conditions stay, so that the region has every argument that its search needs.
  replace_stmts(region.body, [](Stmt stmt) {
    const bool searched_for = stmt.kind == Kind::Fail && stmt.number >= transform::kLooksBack;
    return searched_for ? Block{} : Block{std::move(stmt)};
  });
  return analysed(transform::finalise(std::move(region)), std::move(search));
}

}  // namespace cyoffload::compile
