#include "transform/simd/bit_counts.hpp"

#include <map>

#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

// What variables hold, in terms of others that have not changed since.
using Definitions = std::map<VarId, Expr>;

// Its one variable stands for the word.
Expr portable_count(Type type) {
  const auto bytes = [&](uint64_t byte) {
    return cast(type, integer(static_cast<int64_t>(byte * 0x0101010101010101)));
  };
  const auto shifted = [&](const Expr& value, int bits) {
    return binary(Op::Shr, value, integer(bits, type));
  };
  const Expr word = variable(0, type);
  const Expr twos = sub(word, both(shifted(word, 1), bytes(0x55)));
  const Expr fours = add(both(twos, bytes(0x33)), both(shifted(twos, 2), bytes(0x33)));
  const Expr eights = both(add(fours, shifted(fours, 4)), bytes(0x0f));
  return shifted(mul(eights, bytes(0x01)), type.bits() - 8);
}

bool matches(const Expr& pattern, const Expr& expr, const Definitions& known, Expr& word) {
  if (pattern->op == Op::Variable) return same(word = word ? word : expr, expr);
  if (expr->op == Op::Variable)
    return known.contains(expr->id) && matches(pattern, known.at(expr->id), known, word);
  if (pattern->op == Op::Constant || pattern->op != expr->op) return same(pattern, expr);
  const bool commutes = expr->op != Op::Sub && expr->op != Op::Shr;
  for (int first = 0; first <= int{commutes}; ++first) {
    Expr found = word;
    if (matches(pattern->operands[0], expr->operands[first], known, found) &&
        matches(pattern->operands[1], expr->operands[1 - first], known, found)) {
      word = found;
      return true;
    }
  }
  return false;
}

Expr recognised(const Expr& node, const Definitions& known) {
  if (node->op != Op::Shr || !node->type.is_unsigned() || node->type.bytes() < 4) return node;
  Expr word;
  return matches(portable_count(node->type), node, known, word) ? unary(Op::Popcount, word) : node;
}

void recognise_in(Block& block) {
  constexpr size_t kMostKnown = 64;  // The steps of a count are close together.
  Definitions known;
  for (Stmt& stmt : block) {
    recognise_in(stmt.body);
    recognise_in(stmt.otherwise);
    edit_exprs(stmt, [&](const Expr& expr) {
      return rewrite(expr, [&](const Expr& node) { return recognised(node, known); });
    });
    if (!stmt.body.empty() || !stmt.otherwise.empty() || known.size() > kMostKnown) known.clear();
    if (!stmt.assigns()) continue;
    std::erase_if(known, [&](const auto& entry) {
      return entry.first == stmt.var || mentions(entry.second, stmt.var);
    });
    if (stmt.kind == Kind::Set && stmt.operands[0]->type.is_unsigned() &&
        !mentions(stmt.operands[0], stmt.var)) {
      known[stmt.var] = stmt.operands[0];
    }
  }
}

}  // namespace

Region recognise_bit_counts(Region region) {
  recognise_in(region.body);
  return region;
}

}  // namespace cyoffload::transform
