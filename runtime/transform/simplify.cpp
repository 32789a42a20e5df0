#include "transform/simplify.hpp"

#include <algorithm>

#include "analysis/liveness.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

// Both keep the result within the limits of the text form.
constexpr int kMaxJoinedNodes = 24;
constexpr int kMaxBranchDepth = 24;

bool ends_in_jump(const Block& block) {
  if (block.empty()) return false;
  const Stmt& last = block.back();
  return last.kind == Kind::Exit || last.kind == Kind::Fail || last.kind == Kind::Leave ||
         (last.kind == Kind::If && ends_in_jump(last.body) && ends_in_jump(last.otherwise));
}

bool exits_to(const Block& block, int label) {
  return any_stmt(
      block, [label](const Stmt& stmt) { return stmt.kind == Kind::Exit && stmt.number == label; });
}

class Propagator {
 public:
  explicit Propagator(const Region& region)
      : copies_(region.variables.size()), versions_(region.variables.size()) {}

  Block run(Block block) {
    Block result;
    for (Stmt& stmt : block) {
      if (ends_in_jump(result)) break;
      edit_exprs(stmt, [this](const Expr& expr) {
        return rewrite(expr, [this](const Expr& node) { return resolved(node); });
      });
      const auto decided = stmt.kind == Kind::If ? as_integer(stmt.operands[0]) : std::nullopt;
      if (decided) {
        append(result, run(std::move(*decided != 0 ? stmt.body : stmt.otherwise)));
      } else if (stmt.kind == Kind::Block && !exits_to(stmt.body, stmt.number)) {
        append(result, run(std::move(stmt.body)));
      } else if (stmt.kind != Kind::Set || !is_variable(stmt.operands[0], stmt.var)) {
        step(stmt);
        result.push_back(std::move(stmt));
      }
    }
    return result;
  }

 private:
  struct Copy {
    Expr value;       // A constant or a variable.
    int version = 0;  // Of that variable, when it was copied.
  };

  Expr resolved(const Expr& node) const {
    if (node->op != Op::Variable) return node;
    const Copy& copy = copies_[node->id];
    const bool valid =
        copy.value && (copy.value->op == Op::Constant || versions_[copy.value->id] == copy.version);
    return valid ? copy.value : node;
  }

  void forget(VarId id) {
    copies_[id] = {};
    ++versions_[id];
  }

  void step(Stmt& stmt) {
    if (stmt.assigns()) forget(stmt.var);
    if (stmt.kind == Kind::Set) {
      const Expr& value = stmt.operands[0];
      if (value->op == Op::Constant) copies_[stmt.var] = {value};
      if (value->op == Op::Variable) copies_[stmt.var] = {value, versions_[value->id]};
    }
    for (Block* part : {&stmt.body, &stmt.otherwise}) {
      const std::set<VarId> assigned = assigned_in(*part);
      if (stmt.is_loop()) std::ranges::for_each(assigned, [this](VarId id) { forget(id); });
      *part = run(std::move(*part));
      std::ranges::for_each(assigned, [this](VarId id) { forget(id); });
    }
  }

  std::vector<Copy> copies_;
  std::vector<int> versions_;
};

// The end of `block` is the end of the block labelled `label`.
void exits_to_branches(Block& block, int label, int depth) {
  if (depth > kMaxBranchDepth) return;
  for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
    if (stmt->kind != Kind::If || stmt->unlikely) continue;
    for (auto [leaves, stays] :
         {std::pair(&stmt->body, &stmt->otherwise), std::pair(&stmt->otherwise, &stmt->body)}) {
      if (stmt + 1 == block.end() || !ends_in_jump(*leaves) || !exits_to(*leaves, label)) continue;
      stays->insert(stays->end(), std::make_move_iterator(stmt + 1),
                    std::make_move_iterator(block.end()));
      block.erase(stmt + 1, block.end());
    }
  }
  if (block.empty()) return;
  Stmt& last = block.back();
  if (last.kind == Kind::Exit && last.number == label) {
    block.pop_back();
  } else if (last.kind == Kind::If || last.kind == Kind::Block) {
    exits_to_branches(last.body, label, depth + 1);
    exits_to_branches(last.otherwise, label, depth + 1);
  }
}

void remove_exits(Block& block, int depth) {
  for (Stmt& stmt : block) {
    if (stmt.kind == Kind::Block) exits_to_branches(stmt.body, stmt.number, depth);
    remove_exits(stmt.body, depth + 1);
    remove_exits(stmt.otherwise, depth + 1);
    if (stmt.kind == Kind::If && stmt.body.empty() && !stmt.otherwise.empty()) {
      stmt.operands[0] = negated(stmt.operands[0]);
      std::swap(stmt.body, stmt.otherwise);
    }
  }
}

void join_in(Block& block, const std::vector<int>& reads) {
  Block result;
  for (Stmt& stmt : block) {
    join_in(stmt.body, reads);
    join_in(stmt.otherwise, reads);
    while (!result.empty() && result.back().kind == Kind::Set && reads[result.back().var] == 1) {
      const Stmt& before = result.back();
      int nodes = 0;
      for_each_node(before.operands[0], [&](const Expr&) { ++nodes; });
      if (!reads_variable(stmt, before.var) || nodes > kMaxJoinedNodes) break;
      edit_exprs(stmt, [&](const Expr& expr) {
        return substitute(expr, {{before.var, before.operands[0]}});
      });
      result.pop_back();
    }
    result.push_back(std::move(stmt));
  }
  block = std::move(result);
}

std::vector<int> count_reads(const Region& region) {
  std::vector<int> reads(region.variables.size());
  for (size_t id = 0; id < reads.size(); ++id) reads[id] = region.variables[id].out ? 2 : 0;
  for (const State& state : region.state) reads[state.var] = 2;
  for_each_stmt(region.body,
                [&](const Stmt& stmt) { for_each_read(stmt, [&](VarId id) { ++reads[id]; }); });
  return reads;
}

}  // namespace

Region simplify(Region region) {
  for (int round = 0; round < 2; ++round) {
    region.body = Propagator(region).run(std::move(region.body));
    remove_exits(region.body, 0);
    analysis::drop_dead_code(region);
  }
  region.body = Propagator(region).run(std::move(region.body));
  return region;
}

Region join_temporaries(Region region) {
  join_in(region.body, count_reads(region));
  return region;
}

}  // namespace cyoffload::transform
