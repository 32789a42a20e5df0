#include "ir/walk.hpp"

#include <algorithm>

namespace cyoffload::ir {

void for_each_stmt(const Block& block, const std::function<void(const Stmt&)>& visit) {
  for (const Stmt& stmt : block) {
    visit(stmt);
    for_each_stmt(stmt.body, visit);
    for_each_stmt(stmt.otherwise, visit);
  }
}

void edit_stmts(Block& block, const std::function<void(Stmt&)>& edit) {
  for (Stmt& stmt : block) {
    edit(stmt);
    edit_stmts(stmt.body, edit);
    edit_stmts(stmt.otherwise, edit);
  }
}

bool any_stmt(const Block& block, const std::function<bool(const Stmt&)>& test) {
  return std::ranges::any_of(block, [&](const Stmt& stmt) {
    return test(stmt) || any_stmt(stmt.body, test) || any_stmt(stmt.otherwise, test);
  });
}

const Stmt* find_stmt(const Block& block, StmtId id) {
  const Stmt* found = nullptr;
  any_stmt(block, [&](const Stmt& stmt) {
    if (stmt.id == id) found = &stmt;
    return found != nullptr;
  });
  return found;
}

void replace_stmts(Block& block, const std::function<Block(Stmt)>& replace) {
  Block result;
  for (Stmt& stmt : block) {
    replace_stmts(stmt.body, replace);
    replace_stmts(stmt.otherwise, replace);
    append(result, replace(std::move(stmt)));
  }
  block = std::move(result);
}

void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& visit) {
  for (const Expr& index : stmt.place.indexes) visit(index);
  if (stmt.place.offset) visit(stmt.place.offset);
  for (const Expr& operand : stmt.operands) visit(operand);
}

void edit_exprs(Stmt& stmt, const std::function<Expr(const Expr&)>& replace) {
  for (Expr& index : stmt.place.indexes) index = replace(index);
  if (stmt.place.offset) stmt.place.offset = replace(stmt.place.offset);
  for (Expr& operand : stmt.operands) operand = replace(operand);
}

void for_each_read(const Stmt& stmt, const std::function<void(VarId)>& visit) {
  for_each_expr(stmt, [&](const Expr& expr) {
    for_each_node(expr, [&](const Expr& node) {
      if (node->op == Op::Variable) visit(node->id);
    });
  });
}

std::set<VarId> assigned_in(const Block& block) {
  std::set<VarId> assigned;
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (stmt.assigns()) assigned.insert(stmt.var);
  });
  return assigned;
}

std::set<VarId> read_in(const Block& block) {
  std::set<VarId> read;
  for_each_stmt(block,
                [&](const Stmt& stmt) { for_each_read(stmt, [&](VarId id) { read.insert(id); }); });
  return read;
}

bool escapes(const Block& block) {
  std::set<int> inner;
  return any_stmt(block, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::Block) inner.insert(stmt.number);
    return stmt.kind == Kind::Fail || stmt.kind == Kind::Leave ||
           (stmt.kind == Kind::Exit && !inner.contains(stmt.number));
  });
}

void rewrite(Block& block, const std::function<Expr(const Expr&)>& replace) {
  edit_stmts(block, [&](Stmt& stmt) {
    edit_exprs(stmt, [&](const Expr& expr) { return rewrite(expr, replace); });
  });
}

Expr substitute(const Expr& expr, const std::map<VarId, Expr>& values) {
  return rewrite(expr, [&](const Expr& node) {
    const auto found = node->op == Op::Variable ? values.find(node->id) : values.end();
    return found == values.end() ? node : found->second;
  });
}

void substitute(Block& block, const std::map<VarId, Expr>& values) {
  edit_stmts(block, [&](Stmt& stmt) {
    edit_exprs(stmt, [&](const Expr& expr) { return substitute(expr, values); });
  });
}

Block duplicate(Region& region, const Block& block, const std::map<VarId, VarId>& renamed) {
  Block copy = block;
  std::map<int, int> labels;
  edit_stmts(copy, [&](Stmt& stmt) {
    if (stmt.kind == Kind::Block) labels[stmt.number] = region.add_label();
    if ((stmt.kind == Kind::Block || stmt.kind == Kind::Exit) && labels.contains(stmt.number)) {
      stmt.number = labels[stmt.number];
    }
    if (stmt.assigns() && renamed.contains(stmt.var)) stmt.var = renamed.at(stmt.var);
  });
  std::map<VarId, Expr> values;
  for (const auto& [from, to] : renamed) values[from] = region.read(to);
  substitute(copy, values);
  return copy;
}

}  // namespace cyoffload::ir
