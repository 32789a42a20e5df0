// Questions about loops that transforms share.
#pragma once

#include <functional>
#include <set>

#include "ir/region.hpp"

namespace cyoffload::transform {

// The `for` statement with that id, or null.
const ir::Stmt* find_loop(const ir::Block& block, ir::StmtId id);
ir::Stmt* find_loop(ir::Block& block, ir::StmtId id);

// Replaces the `for` statement with that id.
void replace_loop(ir::Block& block, ir::StmtId id,
                  const std::function<ir::Block(ir::Stmt)>& replace);

// Runs `when_long` if the loop, which counts by 1, has more trips than that, and else a copy of it.
// The copy has no id, so later transforms leave it as it is.
ir::Stmt if_long(ir::Region& region, const ir::Stmt& loop, int trips, ir::Block when_long);

// Its counter, and what its body assigns.
std::set<ir::VarId> changed_by(const ir::Stmt& loop);

// Whether an exit leads out of the block. Failing does not count.
bool leaves_early(ir::Block body);

// By the statement itself, not by those inside it. To assign a variable is to use it.
bool reads_variable(const ir::Stmt& stmt, ir::VarId id);
bool uses_variable(const ir::Stmt& stmt, ir::VarId id);

// Whether two accesses are spelt alike.
bool same_element(const ir::Stmt& a, const ir::Stmt& b);

bool mentions_any(const ir::Expr& expr, const std::set<ir::VarId>& variables);
bool mentions_any(const ir::Place& place, const std::set<ir::VarId>& variables);
bool has_loop(const ir::Block& block);
std::set<ir::ArrayId> written_in(const ir::Block& block);

// Whether evaluating it may trap: integer division by what could be 0 or -1.
bool may_trap(const ir::Expr& expr);

}  // namespace cyoffload::transform
