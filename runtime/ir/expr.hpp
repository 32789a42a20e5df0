// Expressions: immutable, shared, and free of effects. docs/ir.md gives their meaning.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cyoffload.h"
#include "ir/math.hpp"
#include "ir/type.hpp"

namespace cyoffload::ir {

using VarId = int;
using ArrayId = int;
using Value = cyoffload_slot;  // `f` for floats; `i`, extended to 64 bits, for the rest.

enum class Op : uint8_t {
  // clang-format off
  Constant, Variable, Cast, Bitcast, Neg, Not, Popcount,
  Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max,
  Eq, Ne, Lt, Le, Gt, Ge,
  Select, Call,
  // clang-format on
  // Only transforms make these two.
  Address,    // The address `operands[0]` bytes after array `id`'s data, for an intrinsic to use.
  Intrinsic,  // An operation that the target's dialect spells, such as a thread's number.
};

struct Node;
using Expr = std::shared_ptr<const Node>;

struct Node {
  Op op;
  Type type;
  std::vector<Expr> operands;
  Value value{};                           // Constant
  int id = -1;                             // Variable, Address
  const MathFunction* function = nullptr;  // Call
  std::string name;                        // Intrinsic
};

std::string_view name_of(Op op);
std::optional<Op> op_named(std::string_view name);
inline bool is_comparison(Op op) { return op >= Op::Eq && op <= Op::Ge; }
inline bool is_binary(Op op) { return op >= Op::Add && op <= Op::Ge; }

// The builders fold constants and drop what cannot change a value, such as an integer's `+ 0`.
Expr constant(Type type, Value value);
Expr integer(int64_t value, Type type = kI64);
Expr real(double value, Type type = kF64);
Expr boolean(bool value);
Expr variable(VarId id, Type type);
Expr cast(Type type, Expr operand);
Expr bitcast(Type type, Expr operand);
Expr unary(Op op, Expr operand);
Expr binary(Op op, Expr left, Expr right);
Expr select(Expr condition, Expr if_true, Expr if_false);
Expr call(const MathFunction& function, std::vector<Expr> operands);
Expr address(ArrayId array, Expr bytes);
Expr intrinsic(std::string name, Type type, std::vector<Expr> operands = {});

// The same operation on other operands. Its lanes follow theirs, unless it is an intrinsic.
Expr with_operands(const Expr& expr, std::vector<Expr> operands);

inline Expr add(Expr a, Expr b) { return binary(Op::Add, std::move(a), std::move(b)); }
inline Expr sub(Expr a, Expr b) { return binary(Op::Sub, std::move(a), std::move(b)); }
inline Expr mul(Expr a, Expr b) { return binary(Op::Mul, std::move(a), std::move(b)); }
inline Expr less(Expr a, Expr b) { return binary(Op::Lt, std::move(a), std::move(b)); }
inline Expr both(Expr a, Expr b) { return binary(Op::And, std::move(a), std::move(b)); }
inline Expr either(Expr a, Expr b) { return binary(Op::Or, std::move(a), std::move(b)); }
inline Expr negated(Expr a) { return unary(Op::Not, std::move(a)); }

// Whether a cast between two different types leaves every value as it is.
bool keeps_value(Type from, Type to);

// The value of an integer or bool constant.
std::optional<int64_t> as_integer(const Expr& expr);
inline bool is_variable(const Expr& expr, VarId id) {
  return expr->op == Op::Variable && expr->id == id;
}
bool same(const Expr& a, const Expr& b);
bool mentions(const Expr& expr, VarId id);

// Visits every node, operands first.
void for_each_node(const Expr& expr, const std::function<void(const Expr&)>& visit);

// Rebuilds from the leaves up. `replace` sees each node with its new operands, and returns it or
// its replacement.
Expr rewrite(const Expr& expr, const std::function<Expr(const Expr&)>& replace);

}  // namespace cyoffload::ir
