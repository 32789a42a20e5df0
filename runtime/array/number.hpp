// An array's item as IR.
#pragma once

#include "array/dtype.hpp"
#include "ir/expr.hpp"

namespace cyoffload::array {

struct Number {
  ir::Expr real;
  ir::Expr imag{};  // Null unless it is complex.

  ir::Type type() const { return real->type; }
};

// As NumPy's `astype`.
Number convert(const Number& number, Element element);
ir::Expr is_nan(const Number& number);

// Both have one type. On `bool` they are "or" and "and".
Number plus(const Number& a, const Number& b);
Number times(const Number& a, const Number& b);

// A NaN wins, and complex numbers are in lexical order.
Number smaller(const Number& a, const Number& b);
Number larger(const Number& a, const Number& b);

ir::Expr compare(ir::Op op, const Number& a, const Number& b);
Number choose(const ir::Expr& condition, const Number& if_true, const Number& if_false);

// A function from ir/math.cpp.
ir::Expr libm(std::string_view name, std::vector<ir::Expr> operands);

}  // namespace cyoffload::array
