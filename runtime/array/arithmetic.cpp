#include "array/arithmetic.hpp"

#include <cmath>

namespace cyoffload::array {

using namespace ir;

namespace {

Expr kept(Nest& nest, const Expr& expr) { return nest.keep({expr}).real; }
Expr over(const Expr& a, const Expr& b) { return binary(Op::Div, a, b); }
Expr minus(const Expr& a) { return unary(Op::Neg, a); }

Division divide_floats(Nest& nest, const Expr& a, const Expr& b) {
  const Expr rest = kept(nest, libm("fmod", {a, b}));
  return {kept(nest, over(sub(a, rest), b)), rest};
}

// The quotient of `divide_floats` is only near a whole number, and its zeros have either sign.
Division tidy(Nest& nest, const Division& rough, const Expr& a, const Expr& b) {
  const Expr below = kept(nest, libm("floor", {rough.quotient}));
  const Expr nearest =
      select(less(like(a, 0.5), sub(rough.quotient, below)), add(below, like(a, 1)), below);
  const Expr exact = kept(nest, over(a, b));
  const Expr quotient =
      select(equals(rough.quotient, 0), libm("copysign", {like(a, 0), exact}), nearest);
  return {select(equals(b, 0), exact, quotient),
          select(equals(rough.remainder, 0), libm("copysign", {like(a, 0), b}), rough.remainder)};
}

Expr bit_length(Nest& nest, const Expr& value) {
  const Expr smeared = kept(nest, value);
  for (int step = 1; step < value->type.bits(); step *= 2)
    nest.assign({smeared}, {either(smeared, binary(Op::Shr, smeared, like(value, step)))});
  return cast(kI64, unary(Op::Popcount, smeared));
}

}  // namespace

Expr like(const Expr& model, double value) {
  return model->type.is_float() ? real(value, model->type)
                                : cast(model->type, integer(static_cast<int64_t>(value)));
}

Expr equals(const Expr& expr, double value) { return binary(Op::Eq, expr, like(expr, value)); }

Expr is_negative(const Expr& expr) {
  return expr->type.is_float() || expr->type.is_signed() ? less(expr, like(expr, 0))
                                                         : boolean(false);
}

Expr is_finite(const Expr& expr) {
  return expr->type.is_float() ? less(libm("fabs", {expr}), like(expr, INFINITY)) : boolean(true);
}

Division divide_truncating(Nest& nest, const Expr& a, const Expr& b) {
  // The lowest integer over -1 would trap, as zero would.
  const Expr flips = a->type.is_signed() ? equals(b, -1) : boolean(false);
  const Expr divisor = kept(nest, select(either(equals(b, 0), flips), like(b, 1), b));
  return {select(equals(b, 0), b, select(flips, minus(a), over(a, divisor))),
          kept(nest, binary(Op::Rem, a, divisor))};
}

Division divide_flooring(Nest& nest, const Expr& a, const Expr& b) {
  const auto [quotient, rest] =
      a->type.is_float() ? divide_floats(nest, a, b) : divide_truncating(nest, a, b);
  const Expr overshot = kept(
      nest, both(negated(equals(rest, 0)), binary(Op::Xor, is_negative(rest), is_negative(b))));
  const Division floored{kept(nest, select(overshot, sub(quotient, like(a, 1)), quotient)),
                         kept(nest, select(overshot, add(rest, b), rest))};
  return a->type.is_float() ? tidy(nest, floored, a, b) : floored;
}

// Smith's method, which squares nothing and so does not overflow early.
Number divide(Nest& nest, const Number& a, const Number& b) {
  if (!a.imag) return {over(a.real, b.real)};
  const Expr wide = kept(nest, binary(Op::Ge, libm("fabs", {b.real}), libm("fabs", {b.imag})));
  const auto [large, small] = nest.keep(choose(wide, b, {b.imag, b.real}));
  const Expr ratio = kept(nest, over(small, large));
  const Expr scale = kept(nest, over(like(ratio, 1), add(large, mul(small, ratio))));
  const Number turned =
      choose(wide, {add(a.real, mul(a.imag, ratio)), sub(a.imag, mul(a.real, ratio))},
             {add(mul(a.real, ratio), a.imag), sub(mul(a.imag, ratio), a.real)});
  const Expr zero = libm("fabs", {large});
  return choose(both(wide, equals(large, 0)), {over(a.real, zero), over(a.imag, zero)},
                {mul(turned.real, scale), mul(turned.imag, scale)});
}

Expr integer_power(Nest& nest, const Expr& base, const Expr& exponent) {
  Expr power = kept(nest, like(base, 1));
  const Expr square = kept(nest, base);
  nest.repeat(bit_length(nest, exponent), [&](const Expr& bit) {
    const Expr digit =
        both(binary(Op::Shr, exponent, cast(exponent->type, bit)), like(exponent, 1));
    nest.assign({power}, {select(equals(digit, 0), power, mul(power, square))});
    nest.assign({square}, {mul(square, square)});
  });
  return power;
}

Expr shift(Op op, const Expr& value, const Expr& count) {
  const int bits = value->type.bits();
  const Expr size = cast(count->type.as_unsigned(), count);
  const Expr emptied = op == Op::Shr && value->type.is_signed()
                           ? binary(op, value, like(value, bits - 1))
                           : like(value, 0);
  return select(less(size, like(size, bits)), binary(op, value, count), emptied);
}

Number exponential(Nest& nest, const Number& z) {
  if (!z.imag) return {libm("exp", {z.real})};
  // The size may overflow where its product with a cosine does not, so it comes in two factors.
  const Expr halved = kept(nest, less(like(z.real, 80), z.real));
  const Expr first =
      kept(nest, libm("exp", {select(halved, mul(z.real, like(z.real, 0.5)), z.real)}));
  const Expr second = select(halved, first, like(first, 1));
  const auto part = [&](const char* name) { return mul(mul(libm(name, {z.imag}), first), second); };
  const Number usual{part("cos"), select(equals(z.imag, 0), z.imag, part("sin"))};
  const Number limit{first, select(is_negative(z.real), first, like(first, NAN))};
  return choose(both(equals(libm("fabs", {z.real}), INFINITY), negated(is_finite(z.imag))), limit,
                usual);
}

}  // namespace cyoffload::array
