#include "transform/search.hpp"

#include "ir/walk.hpp"
#include "transform/simplify.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

void replace_leaving(Block& block) {
  if (!block.empty() && block.back().kind == Kind::Leave) {
    const int line = block.back().line;
    block.pop_back();
    if (!any_stmt(block, [](const Stmt& stmt) { return stmt.kind == Kind::Exit; })) block.clear();
    block.push_back({.kind = Kind::Fail, .line = line, .number = kLeaves});
  }
  for (Stmt& stmt : block) {
    replace_leaving(stmt.body);
    replace_leaving(stmt.otherwise);
  }
}

}  // namespace

Region fail_on_leaving(Region region) {
  region = simplify(std::move(region));
  replace_leaving(region.body);
  return region;
}

Region fail_on_looking_back(Region region, const std::set<VarId>& variables) {
  Block body;
  std::map<VarId, Expr> flags;
  for (const VarId id : variables) {
    flags[id] = region.fresh("assigned", kBool);
    append(body,
           {set(id, constant(region.variables[id].type, {})), set(flags[id]->id, boolean(false))});
  }
  replace_stmts(region.loop().body, [&](Stmt stmt) {
    Block result;
    for_each_read(stmt, [&](VarId id) {
      if (flags.contains(id))
        result.push_back(branch(negated(flags[id]), {{.kind = Kind::Fail, .number = kLooksBack}}));
    });
    const auto flag = flags.find(stmt.assigns() ? stmt.var : -1);
    result.push_back(std::move(stmt));
    if (flag != flags.end()) result.push_back(set(flag->second->id, boolean(true)));
    return result;
  });
  append(body, std::move(region.loop().body));
  region.loop().body = std::move(body);
  return region;
}

}  // namespace cyoffload::transform
