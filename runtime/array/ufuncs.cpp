#include "array/ufuncs.hpp"

#include <cmath>
#include <numbers>

#include "array/arithmetic.hpp"

namespace cyoffload::array {

using namespace ir;

namespace {

using In = std::span<const Number>;

enum Kinds : uint8_t {
  kBools = 1,
  kIntegers = 2,
  kFloats = 4,
  kComplex = 8,
  kWhole = kBools | kIntegers,
  kReals = kIntegers | kFloats,
  kInexact = kFloats | kComplex,
  kNumbers = kReals | kComplex,
  kAll = kBools | kNumbers,
};

Kinds kind_of(Element element) {
  if (is_complex(element)) return kComplex;
  return element == Element::Bool ? kBools : part_type(element).is_float() ? kFloats : kIntegers;
}

Expr truth(const Number& number) { return convert(number, Element::Bool).real; }

template <Number (*function)(const Number&, const Number&)>
Number of_two(Nest&, In x) {
  return function(x[0], x[1]);
}

template <Op op>
Number by_parts(Nest&, In x) {
  const auto part = [&](Expr Number::*half) {
    return is_binary(op) ? binary(op, x[0].*half, x[1].*half) : unary(op, x[0].*half);
  };
  return {part(&Number::real), x[0].imag ? part(&Number::imag) : nullptr};
}

template <Op op>
Number logical(Nest&, In x) {
  return {binary(op, truth(x[0]), truth(x[1]))};
}

template <Op op>
Number shifted(Nest&, In x) {
  return {shift(op, x[0].real, x[1].real)};
}

// NumPy has loops that compare int64 with uint64 exactly.
template <Op op>
Number compared(Nest&, In x) {
  if (x[0].type() == x[1].type()) return {compare(op, x[0], x[1])};
  const auto sign = [](const Number& number) { return Number{negated(is_negative(number.real))}; };
  return {select(both(sign(x[0]).real, sign(x[1]).real),
                 compare(op, convert(x[0], Element::U64), convert(x[1], Element::U64)),
                 compare(op, sign(x[0]), sign(x[1])))};
}

// A NaN loses.
template <Op op>
Number extreme_number(Nest&, In x) {
  return choose(either(is_nan(x[1]), compare(op, x[0], x[1])), x[0], x[1]);
}

Number unchanged(Nest&, In x) { return x[0]; }

Number conjugate(Nest&, In x) {
  return {x[0].real, x[0].imag ? unary(Op::Neg, x[0].imag) : nullptr};
}

Expr magnitude(const Expr& value) {
  if (value->type.is_float()) return libm("fabs", {value});
  return value->type.is_signed() ? select(is_negative(value), unary(Op::Neg, value), value) : value;
}

Number absolute(Nest&, In x) {
  return {x[0].imag ? libm("hypot", {x[0].real, x[0].imag}) : magnitude(x[0].real)};
}

Number sign(Nest&, In x) {
  const Expr& value = x[0].real;
  const Expr otherwise = select(is_negative(value), like(value, -1), magnitude(value));
  return {select(less(like(value, 0), value), like(value, 1), otherwise)};
}

Number is_infinite(Nest&, In x) {
  if (!x[0].type().is_float()) return {boolean(false)};
  const auto infinite = [](const Expr& part) {
    return part ? equals(magnitude(part), INFINITY) : boolean(false);
  };
  return {either(infinite(x[0].real), infinite(x[0].imag))};
}

Number all_finite(Nest&, In x) {
  return {both(is_finite(x[0].real), x[0].imag ? is_finite(x[0].imag) : boolean(true))};
}

Number sign_bit(Nest&, In x) {
  return {is_negative(libm("copysign", {like(x[0].real, 1), x[0].real}))};
}

Number heaviside(Nest&, In x) {
  const Expr step = cast(x[0].type(), less(like(x[0].real, 0), x[0].real));
  return choose(is_nan(x[0]), x[0], choose(equals(x[0].real, 0), x[1], {step}));
}

Number log_add_exp(Nest& nest, In x) {
  // Equal infinities have no difference.
  const Expr gap =
      select(compare(Op::Eq, x[0], x[1]), like(x[0].real, 0), magnitude(sub(x[0].real, x[1].real)));
  return {
      add(nest.keep(larger(x[0], x[1])).real, libm("log1p", {libm("exp", {unary(Op::Neg, gap)})}))};
}

Number to_radians(Nest&, In x) {
  return {mul(x[0].real, binary(Op::Div, like(x[0].real, std::numbers::pi), like(x[0].real, 180)))};
}
Number to_degrees(Nest&, In x) {
  return {mul(x[0].real, binary(Op::Div, like(x[0].real, 180), like(x[0].real, std::numbers::pi)))};
}

struct Row {
  std::string_view name;
  Kinds kinds;
  Number (*formula)(Nest&, In);
};

constexpr Row kRows[] = {
    {"add", kAll, of_two<plus>},
    {"subtract", kNumbers, by_parts<Op::Sub>},
    {"multiply", kAll, of_two<times>},
    {"divide", kInexact, [](Nest& nest, In x) { return divide(nest, x[0], x[1]); }},
    {"floor_divide", kReals,
     [](Nest& nest, In x) { return Number{divide_flooring(nest, x[0].real, x[1].real).quotient}; }},
    {"remainder", kReals,
     [](Nest& nest, In x) {
       return Number{divide_flooring(nest, x[0].real, x[1].real).remainder};
     }},
    {"fmod", kIntegers,
     [](Nest& nest, In x) {
       return Number{divide_truncating(nest, x[0].real, x[1].real).remainder};
     }},
    {"power", kIntegers,
     [](Nest& nest, In x) { return Number{integer_power(nest, x[0].real, x[1].real)}; }},
    {"square", kNumbers, [](Nest&, In x) { return times(x[0], x[0]); }},
    {"reciprocal", kFloats,
     [](Nest& nest, In x) { return divide(nest, {like(x[0].real, 1)}, x[0]); }},
    {"exp", kInexact, [](Nest& nest, In x) { return exponential(nest, x[0]); }},
    {"negative", kNumbers, by_parts<Op::Neg>},
    {"positive", kNumbers, unchanged},
    {"conjugate", kNumbers, conjugate},
    {"absolute", kAll, absolute},
    {"sign", kReals, sign},
    {"floor", kWhole, unchanged},
    {"ceil", kWhole, unchanged},
    {"trunc", kWhole, unchanged},
    {"minimum", kAll, of_two<smaller>},
    {"maximum", kAll, of_two<larger>},
    {"fmin", kAll, extreme_number<Op::Le>},
    {"fmax", kAll, extreme_number<Op::Ge>},
    {kCopy, kAll, unchanged},
    {"where", kBools, [](Nest&, In x) { return choose(x[0].real, x[1], x[2]); }},
    {"less", kAll, compared<Op::Lt>},
    {"less_equal", kAll, compared<Op::Le>},
    {"greater", kAll, compared<Op::Gt>},
    {"greater_equal", kAll, compared<Op::Ge>},
    {"equal", kAll, compared<Op::Eq>},
    {"not_equal", kAll, compared<Op::Ne>},
    {"logical_and", kAll, logical<Op::And>},
    {"logical_or", kAll, logical<Op::Or>},
    {"logical_xor", kAll, logical<Op::Xor>},
    {"logical_not", kAll, [](Nest&, In x) { return Number{negated(truth(x[0]))}; }},
    {"bitwise_and", kWhole, by_parts<Op::And>},
    {"bitwise_or", kWhole, by_parts<Op::Or>},
    {"bitwise_xor", kWhole, by_parts<Op::Xor>},
    {"invert", kWhole, by_parts<Op::Not>},
    {"left_shift", kIntegers, shifted<Op::Shl>},
    {"right_shift", kIntegers, shifted<Op::Shr>},
    {"bitwise_count", kIntegers,
     [](Nest&, In x) { return Number{unary(Op::Popcount, magnitude(x[0].real))}; }},
    {"isnan", kAll, [](Nest&, In x) { return Number{is_nan(x[0])}; }},
    {"isinf", kAll, is_infinite},
    {"isfinite", kAll, all_finite},
    {"signbit", kFloats, sign_bit},
    {"heaviside", kFloats, heaviside},
    {"logaddexp", kFloats, log_add_exp},
    {"deg2rad", kFloats, to_radians},
    {"radians", kFloats, to_radians},
    {"rad2deg", kFloats, to_degrees},
    {"degrees", kFloats, to_degrees},
};

// On floats, the rest are libm's functions of much the same names.
Formula from_libm(std::string_view ufunc) {
  std::string name(ufunc.ends_with("power") ? "pow" : ufunc);
  if (name.starts_with("arc")) name.erase(1, 2);
  const MathFunction* function = find_math_function(name);
  if (!function) return {};
  return [function](Nest&, In x) {
    std::vector<Expr> operands;
    for (const Number& number : x) operands.push_back(number.real);
    return Number{call(*function, std::move(operands))};
  };
}

}  // namespace

Formula find_ufunc(std::string_view name, Element element) {
  for (const Row& row : kRows) {
    if (row.name == name && (row.kinds & kind_of(element))) return row.formula;
  }
  return kind_of(element) == kFloats ? from_libm(name) : Formula();
}

}  // namespace cyoffload::array
