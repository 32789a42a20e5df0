#include "analysis/drift.hpp"

#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

int drift_of(const Stmt& stmt) {
  if (stmt.kind != Kind::Set) return 0;
  const Expr& value = stmt.operands[0];
  const bool steps = value->type.is_signed() && value->type.bytes() >= 4 &&
                     (value->op == Op::Add || value->op == Op::Sub);
  if (!steps || !is_variable(value->operands[0], stmt.var)) return 0;
  // A large step is a hash's or a generator's, which does rely on wrapping.
  constexpr int64_t kLargestStep = 64;
  const int64_t step = as_integer(value->operands[1]).value_or(0);
  if (step == 0 || step < -kLargestStep || step > kLargestStep) return 0;
  return (step > 0) == (value->op == Op::Add) ? 1 : -1;
}

std::map<VarId, int> drifts_in(const Block& block) {
  std::map<VarId, int> drifts;
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (!stmt.assigns()) return;
    const int drift = drift_of(stmt);
    int& common = drifts.try_emplace(stmt.var, drift).first->second;
    if (common != drift) common = 0;
  });
  std::erase_if(drifts, [](const auto& entry) { return entry.second == 0; });
  return drifts;
}

}  // namespace cyoffload::analysis
