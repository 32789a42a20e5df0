// Ways to visit and edit statements.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "ir/region.hpp"

namespace cyoffload::ir {

// Visits every statement at any depth, each before those inside it.
void for_each_stmt(const Block& block, const std::function<void(const Stmt&)>& visit);
void edit_stmts(Block& block, const std::function<void(Stmt&)>& edit);
bool any_stmt(const Block& block, const std::function<bool(const Stmt&)>& test);
const Stmt* find_stmt(const Block& block, StmtId id);

// Replaces every statement, after those inside it, by what `replace` returns.
void replace_stmts(Block& block, const std::function<Block(Stmt)>& replace);

// The statement's own expressions, not those of the statements inside it.
void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& visit);
void edit_exprs(Stmt& stmt, const std::function<Expr(const Expr&)>& replace);
void for_each_read(const Stmt& stmt, const std::function<void(VarId)>& visit);

std::set<VarId> assigned_in(const Block& block);
std::set<VarId> read_in(const Block& block);

// Whether control can get out of the block other than by its end: `fail`, `leave` or an outer exit.
bool escapes(const Block& block);

// Rewrites every expression of the block, at any depth.
void rewrite(Block& block, const std::function<Expr(const Expr&)>& replace);

Expr substitute(const Expr& expr, const std::map<VarId, Expr>& values);
void substitute(Block& block, const std::map<VarId, Expr>& values);

// A copy that can stand beside the original: its blocks have new labels, and the variables in
// `renamed` are replaced, where they are assigned too.
Block duplicate(Region& region, const Block& block, const std::map<VarId, VarId>& renamed = {});

}  // namespace cyoffload::ir
