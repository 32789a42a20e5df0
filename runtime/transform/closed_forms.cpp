#include "transform/closed_forms.hpp"

#include <algorithm>

#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int kMaxNodes = 32;

Expr closed(const Expr& expr, const std::map<VarId, Expr>& known) {
  bool complete = true;
  for_each_node(expr, [&](const Expr& node) {
    complete &= node->op != Op::Variable || known.contains(node->id);
  });
  if (!complete) return nullptr;
  Expr result = substitute(expr, known);
  int nodes = 0;
  for_each_node(result, [&](const Expr&) { ++nodes; });
  return nodes <= kMaxNodes ? result : nullptr;
}

}  // namespace

ClosedForms::ClosedForms(const Region& region) {
  std::map<VarId, Expr> known;
  for (VarId id = 0; id < static_cast<VarId>(region.variables.size()); ++id) {
    if (region.variables[id].in) known[id] = region.read(id);
  }
  walk(region.body, known);
}

std::vector<Expr> ClosedForms::of(StmtId id) const {
  const auto found = forms_.find(id);
  return found == forms_.end() ? std::vector<Expr>() : found->second;
}

void ClosedForms::walk(const Block& block, std::map<VarId, Expr>& known) {
  for (const Stmt& stmt : block) {
    std::vector<Expr> forms;
    for_each_expr(stmt, [&](const Expr& expr) { forms.push_back(closed(expr, known)); });
    const bool complete = std::ranges::count(forms, nullptr) == 0;
    if (complete && (stmt.kind == Kind::For || stmt.kind == Kind::Load)) forms_[stmt.id] = forms;
    if (stmt.assigns()) known.erase(stmt.var);
    if (stmt.kind == Kind::Set && complete) known[stmt.var] = forms[0];
    if (stmt.kind == Kind::For) known[stmt.var] = variable(stmt.var, kI64);
    for (const Block* part : {&stmt.body, &stmt.otherwise}) {
      const std::set<VarId> assigned = assigned_in(*part);
      const auto forget = [&] {
        std::erase_if(known, [&](const auto& entry) { return assigned.contains(entry.first); });
      };
      if (stmt.is_loop()) forget();
      walk(*part, known);
      if (!part->empty()) forget();
    }
  }
}

}  // namespace cyoffload::transform
