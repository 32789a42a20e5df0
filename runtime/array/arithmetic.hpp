// The operations for which NumPy's answer is not C's. Operands have one type.
#pragma once

#include "array/nest.hpp"

namespace cyoffload::array {

struct Division {
  ir::Expr quotient, remainder;
};

// Integers. Dividing by zero gives zeros.
Division divide_truncating(Nest& nest, const ir::Expr& a, const ir::Expr& b);
// Integers or floats.
Division divide_flooring(Nest& nest, const ir::Expr& a, const ir::Expr& b);
// Floats or complex numbers.
Number divide(Nest& nest, const Number& a, const Number& b);

ir::Expr integer_power(Nest& nest, const ir::Expr& base, const ir::Expr& exponent);
ir::Expr shift(ir::Op op, const ir::Expr& value, const ir::Expr& count);
Number exponential(Nest& nest, const Number& z);

// A constant of the model's type.
ir::Expr like(const ir::Expr& model, double value);
ir::Expr equals(const ir::Expr& expr, double value);
ir::Expr is_negative(const ir::Expr& expr);
ir::Expr is_finite(const ir::Expr& expr);

}  // namespace cyoffload::array
