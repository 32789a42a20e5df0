#include "analysis/taint.hpp"

#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

bool reads_any(const Stmt& stmt, const std::set<VarId>& variables) {
  bool found = false;
  for_each_read(stmt, [&](VarId id) { found |= variables.contains(id); });
  return found;
}

std::set<VarId> spread_taint(const Region& region, std::set<VarId> tainted,
                             const std::set<ArrayId>& arrays) {
  for (size_t before = SIZE_MAX; before != tainted.size();) {
    before = tainted.size();
    for_each_stmt(region.body, [&](const Stmt& stmt) {
      const bool loads = stmt.kind == Kind::Load && arrays.contains(stmt.place.array);
      if (stmt.assigns() && (loads || reads_any(stmt, tainted))) tainted.insert(stmt.var);
    });
  }
  return tainted;
}

}  // namespace cyoffload::analysis
