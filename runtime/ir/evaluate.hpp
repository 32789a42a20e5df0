// Computes scalar expressions on the host.
#pragma once

#include <optional>
#include <span>

#include "ir/region.hpp"

namespace cyoffload::ir {

// The value of a node, given those of its operands. Nothing for what would trap, and for calls that
// are not exact.
std::optional<Value> apply(const Node& node, std::span<const Value> operands);

// `variables` is indexed by VarId. Where `apply` has no value, the result is 0.
Value evaluate(const Expr& expr, std::span<const Value> variables);

// Runs a block of `set` and `if` statements.
void execute(const Block& block, std::span<Value> variables);

// A value for each variable: the launch's for `in` variables, the identity for other state, else 0.
std::vector<Value> initial_values(const Region& region, const Value* arguments);

// Wraps an integer to the type's width, or rounds a float to its precision.
Value narrowed(Type type, Value value);

Value lowest(Type type);  // For floats, the infinities.
Value highest(Type type);

}  // namespace cyoffload::ir
