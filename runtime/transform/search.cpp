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
    block.push_back({.kind = Kind::Fail, .line = line, .number = INT32_MAX});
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

}  // namespace cyoffload::transform
