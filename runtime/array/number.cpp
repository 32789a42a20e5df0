#include "array/number.hpp"

namespace cyoffload::array {

using namespace ir;

namespace {

Expr is_nonzero(const Expr& value) {
  return value->type.is_bool() ? value : binary(Op::Ne, value, constant(value->type, {}));
}

Expr ordered(const Expr& value) { return value->type.is_bool() ? cast(kU8, value) : value; }

Number extreme(Op beats_or_ties, const Number& a, const Number& b) {
  return choose(either(is_nan(a), compare(beats_or_ties, a, b)), a, b);
}

}  // namespace

Number convert(const Number& number, Element element) {
  const Type type = part_type(element);
  if (type.is_bool())
    return {
        either(is_nonzero(number.real), number.imag ? is_nonzero(number.imag) : boolean(false))};
  if (!is_complex(element)) return {cast(type, number.real)};
  return {cast(type, number.real), number.imag ? cast(type, number.imag) : real(0, type)};
}

Expr is_nan(const Number& number) {
  return number.type().is_float() ? compare(Op::Ne, number, number) : boolean(false);
}

Number plus(const Number& a, const Number& b) {
  if (a.type().is_bool()) return {either(a.real, b.real)};
  return {add(a.real, b.real), a.imag ? add(a.imag, b.imag) : nullptr};
}

Number times(const Number& a, const Number& b) {
  if (a.type().is_bool()) return {both(a.real, b.real)};
  if (!a.imag) return {mul(a.real, b.real)};
  return {sub(mul(a.real, b.real), mul(a.imag, b.imag)),
          add(mul(a.real, b.imag), mul(a.imag, b.real))};
}

Number smaller(const Number& a, const Number& b) { return extreme(Op::Le, a, b); }
Number larger(const Number& a, const Number& b) { return extreme(Op::Ge, a, b); }

Expr compare(Op op, const Number& a, const Number& b) {
  if (!a.imag) return binary(op, ordered(a.real), ordered(b.real));
  const Expr by_imag = binary(op, a.imag, b.imag);
  if (op == Op::Ne) return either(binary(op, a.real, b.real), by_imag);
  const Expr on_tie = both(binary(Op::Eq, a.real, b.real), by_imag);
  if (op == Op::Eq) return on_tie;
  const Expr by_real = binary(op == Op::Lt || op == Op::Le ? Op::Lt : Op::Gt, a.real, b.real);
  return either(both(by_real, negated(either(is_nan({a.imag}), is_nan({b.imag})))), on_tie);
}

Number choose(const Expr& condition, const Number& if_true, const Number& if_false) {
  return {select(condition, if_true.real, if_false.real),
          if_true.imag ? select(condition, if_true.imag, if_false.imag) : nullptr};
}

Expr libm(std::string_view name, std::vector<Expr> operands) {
  return call(*find_math_function(name), std::move(operands));
}

}  // namespace cyoffload::array
