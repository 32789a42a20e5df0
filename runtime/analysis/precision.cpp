#include "analysis/precision.hpp"

#include <cmath>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "ir/walk.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

bool is_step(const Node& node) {
  if (node.op == Op::Call) return node.function->accuracy == Accuracy::Rounding;
  const bool converts = (node.op == Op::Cast || node.op == Op::Bitcast) && !node.type.is_float();
  // `x != x` asks only whether it is NaN, which all libraries agree on.
  const bool equates =
      (node.op == Op::Eq || node.op == Op::Ne) && !same(node.operands[0], node.operands[1]);
  return converts || equates;
}

// Draws a graph in which each value points to those whose error it may carry.
class Tracer {
 public:
  explicit Tracer(const Region& region)
      : fastmath_(region.fastmath),
        first_array_(region.variables.size()),
        now_(first_array_ + region.arrays.size(), kExact) {
    walk(region.body);
  }

  std::set<StmtId> sensitive_calls() const {
    std::set<StmtId> calls;
    std::vector<bool> seen(sources_.size());
    for (std::vector<SourceId> pending = sensitive_; !pending.empty();) {
      const SourceId id = pending.back();
      pending.pop_back();
      if (seen[id]) continue;
      seen[id] = true;
      if (const auto call = sources_[id].call) calls.insert(*call);
      pending.insert(pending.end(), sources_[id].earlier.begin(), sources_[id].earlier.end());
    }
    return calls;
  }

 private:
  using SourceId = size_t;
  static constexpr SourceId kExact = 0;

  struct Source {
    std::vector<SourceId> earlier;
    std::optional<StmtId> call;
  };

  // Sources for some of the places in `now_`.
  using Held = std::map<size_t, SourceId>;

  SourceId add(Source source) {
    sources_.push_back(std::move(source));
    return sources_.size() - 1;
  }

  SourceId joined(SourceId a, SourceId b) {
    return a == b || b == kExact ? a : a == kExact ? b : add({{a, b}});
  }

  // The present sources of all that the statements inside may assign or write.
  Held changed_in(const Stmt& outer) const {
    Held held;
    const auto hold = [&](size_t place) { held.emplace(place, now_[place]); };
    for (const Block* part : {&outer.body, &outer.otherwise}) {
      for_each_stmt(*part, [&](const Stmt& stmt) {
        if (stmt.assigns()) hold(stmt.var);
        if (stmt.writes_memory()) hold(first_array_ + stmt.place.array);
      });
    }
    return held;
  }

  // Where paths come together: for each such place a new source, which `arrive` adds to.
  Held junction(const Stmt& outer) {
    Held held = changed_in(outer);
    for (auto& [place, source] : held) source = add({});
    return held;
  }

  void arrive(const Held& junction) {
    for (const auto& [place, source] : junction) {
      std::vector<SourceId>& earlier = sources_[source].earlier;
      if (earlier.empty() || earlier.back() != now_[place]) earlier.push_back(now_[place]);
    }
  }

  void pass_through(const Held& junction) {
    arrive(junction);
    for (const auto& [place, source] : junction) now_[place] = source;
  }

  void walk(const Block& block) {
    for (const Stmt& stmt : block) {
      SourceId own = kExact;
      for_each_expr(stmt, [&](const Expr& expr) { own = joined(own, trace(expr, stmt)); });
      if (stmt.kind == Kind::Set) now_[stmt.var] = own;
      if (stmt.touches_memory()) touch(stmt, own);
      walk_parts(stmt);
    }
  }

  void touch(const Stmt& stmt, SourceId own) {
    SourceId& array = now_[first_array_ + stmt.place.array];
    if (stmt.kind == Kind::Load) now_[stmt.var] = array;
    if (stmt.writes_memory()) array = joined(array, own);
    if (stmt.kind == Kind::Update && !stmt.element.is_float()) sensitive_.push_back(array);
  }

  void walk_parts(const Stmt& stmt) {
    if (stmt.kind == Kind::If) {
      Held other = changed_in(stmt);
      walk(stmt.body);
      for (auto& [place, source] : other) std::swap(source, now_[place]);
      walk(stmt.otherwise);
      for (const auto& [place, source] : other) now_[place] = joined(now_[place], source);
    } else if (stmt.is_loop()) {
      const Held start = junction(stmt);
      pass_through(start);
      walk(stmt.body);
      pass_through(start);
    } else if (stmt.kind == Kind::Block) {
      const Held& end = ends_[stmt.number] = junction(stmt);
      walk(stmt.body);
      pass_through(end);
    } else if (stmt.kind == Kind::Exit) {
      arrive(ends_[stmt.number]);
    }
  }

  SourceId trace(const Expr& expr, const Stmt& stmt) {
    SourceId source = expr->op == Op::Variable ? now_[expr->id] : kExact;
    for (const Expr& operand : expr->operands) source = joined(source, trace(operand, stmt));
    if (!fastmath_ && is_step(*expr) && !tests_for_special_value(*expr, stmt))
      sensitive_.push_back(source);
    if (!expr->type.is_float()) return kExact;
    if (expr->op != Op::Call || expr->function->accuracy < Accuracy::Approximate) return source;
    const SourceId call = add({.call = stmt.id});
    if (expr->function->accuracy == Accuracy::HostOnly) sensitive_.push_back(call);
    return joined(source, call);
  }

  // Cython's check for a zero divisor, or a test for infinity: no user relies on hitting these
  // through a cancellation that only one library gives.
  static bool tests_for_special_value(const Node& node, const Stmt& stmt) {
    if (!is_comparison(node.op) || node.operands[1]->op != Op::Constant) return false;
    const double value = node.operands[1]->value.f;
    return value == 0 ? stmt.unlikely : std::isinf(value);
  }

  bool fastmath_;
  size_t first_array_;
  std::vector<SourceId> now_;  // For each variable, then each array.
  std::vector<Source> sources_{Source{}};
  std::vector<SourceId> sensitive_;
  std::map<int, Held> ends_;  // By label.
};

}  // namespace

std::set<StmtId> needs_host_math(const Region& region) { return Tracer(region).sensitive_calls(); }

}  // namespace cyoffload::analysis
