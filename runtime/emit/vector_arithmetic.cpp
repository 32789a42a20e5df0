// The vector dialect's operators and conversions.
#include <fmt/format.h>

#include <algorithm>

#include "emit/vector_speller.hpp"

namespace cyoffload::emit {

using namespace ir;

namespace {

struct Operator {
  Op op;
  std::string_view symbol, for_floats = "", for_integers = "";
};

constexpr Operator kVectorOperators[] = {{Op::Add, "+"},
                                         {Op::Sub, "-"},
                                         {Op::Mul, "*"},
                                         {Op::Div, "/"},
                                         {Op::Rem, "%"},
                                         {Op::And, "&"},
                                         {Op::Or, "|"},
                                         {Op::Xor, "^"},
                                         {Op::Eq, "==", "_CMP_EQ_OQ", "_MM_CMPINT_EQ"},
                                         {Op::Ne, "!=", "_CMP_NEQ_UQ", "_MM_CMPINT_NE"},
                                         {Op::Lt, "<", "_CMP_LT_OQ", "_MM_CMPINT_LT"},
                                         {Op::Le, "<=", "_CMP_LE_OQ", "_MM_CMPINT_LE"},
                                         {Op::Gt, ">", "_CMP_GT_OQ", "_MM_CMPINT_NLE"},
                                         {Op::Ge, ">=", "_CMP_GE_OQ", "_MM_CMPINT_NLT"}};

const Operator& operator_of(Op op) {
  return *std::ranges::find(kVectorOperators, op, &Operator::op);
}

Expr filled(Type type, int64_t value) {
  return intrinsic("splat", type, {cast(type.with_lanes(1), integer(value))});
}

}  // namespace

Spelling VectorSpeller::arithmetic(const Node& node) const {
  if (node.op == Op::Select) return selection(node);
  if (node.op == Op::Cast) return conversion(node);
  if (node.operands[0]->type.is_bool()) return logic(node);
  if (is_comparison(node.op)) return comparison(node);
  if (node.op == Op::Bitcast) {
    return define(node, "bitcast", "return " + extended(node.type, "(@T)a") + ";", node.type);
  }
  if (node.type.is_integer()) return integer_arithmetic(node);
  if (node.op == Op::Neg) return {"(-$0)", {}};
  if (node.op == Op::Min || node.op == Op::Max) {
    return define(node, name_of(node.op),
                  fmt::format("return (@T)@_{}_@S((@V)b, (@V)a);", name_of(node.op)), node.type);
  }
  const std::string_view symbol = operator_of(node.op).symbol;
  if (fastmath_ || node.op == Op::Add || node.op == Op::Sub) {
    return {fmt::format("($0 {} $1)", symbol), {}};
  }
  return define(node, name_of(node.op),
                fmt::format("a {}= b; CYOFFLOAD_ROUND(a); return a;", symbol), node.type);
}

// The low bits of each lane of `value`, extended as a narrow type is held.
std::string VectorSpeller::extended(Type type, const Text& value) const {
  if (type.bytes() >= 4) return value;
  if (type.is_unsigned()) return fmt::format("({} & {})", value, (1 << type.bits()) - 1);
  return fmt::format("((@T)((@U){0} << {1}) >> {1})", value, 32 - type.bits());
}

Spelling VectorSpeller::integer_arithmetic(const Node& node) const {
  Text value;
  switch (node.op) {
    case Op::Popcount:
      return popcount(node);
    case Op::Min:
    case Op::Max: {
      const Expr a = parameter(node, 0), b = parameter(node, 1);
      return define(node, name_of(node.op),
                    select(binary(node.op == Op::Min ? Op::Lt : Op::Gt, b, a), b, a));
    }
    case Op::Neg:
    case Op::Not:
      value = node.op == Op::Neg ? "(@T)-(@U)a" : "~a";
      break;
    case Op::Shl:
      value = fmt::format("(@T)((@U)a << ((@U)b & {}))", node.type.bits() - 1);
      break;
    case Op::Shr:
      value = fmt::format("(a >> (b & {}))", node.type.bits() - 1);
      break;
    case Op::Div:
    case Op::Rem:
      value = fmt::format("(a {} b)", operator_of(node.op).symbol);
      break;
    default:
      value = fmt::format("(@T)((@U)a {} (@U)b)", operator_of(node.op).symbol);
  }
  return define(node, name_of(node.op), "return " + extended(node.type, value) + ";", node.type);
}

Spelling VectorSpeller::logic(const Node& node) const {
  Text value;
  switch (node.op) {
    // clang-format off
    case Op::Not: value = "~a"; break;
    case Op::And: case Op::Min: value = "a & b"; break;
    case Op::Or: case Op::Max: value = "a | b"; break;
    case Op::Xor: case Op::Ne: value = "a ^ b"; break;
    case Op::Eq: value = "~(a ^ b)"; break;
    case Op::Lt: value = "~a & b"; break;
    case Op::Le: value = "~a | b"; break;
    case Op::Gt: value = "a & ~b"; break;
    default: value = "a | ~b";
      // clang-format on
  }
  return define(node, name_of(node.op), fmt::format("return (@T)({});", value), node.type);
}

Spelling VectorSpeller::comparison(const Node& node) const {
  const Type held = held_as(node.operands[0]->type);
  const Operator& spelt = operator_of(node.op);
  Text value;
  if (avx512()) {
    value = fmt::format("@_cmp_{}_mask((@V)a, (@V)b, {})",
                        held.is_unsigned() ? fmt::format("epu{}", held.bits()) : "@S",
                        held.is_float() ? spelt.for_floats : spelt.for_integers);
  } else if (held.bytes() * held.lanes == 32) {
    value = fmt::format("(a {} b)", spelt.symbol);
  } else {
    value = fmt::format("_mm256_cvtepi32_epi64((__m128i)(a {} b))", spelt.symbol);
  }
  return define(node, name_of(node.op), "return (@R)" + value + ";", held);
}

Spelling VectorSpeller::selection(const Node& node) const {
  if (node.operands[0]->type.lanes == 1) return {"($0 ? $1 : $2)", {}};
  if (node.type.is_bool())
    return define(node, "select", "return (@T)((a & b) | (~a & c));", node.type);
  if (avx512()) {
    return define(node, "select", "return (@T)@_mask_blend_@S(a, (@V)c, (@V)b);", node.type);
  }
  const Type floats = (held_as(node.type).bytes() == 8 ? kF64 : kF32).with_lanes(node.type.lanes);
  return define(node, "select",
                fmt::format("return (@R)@_blendv_@S((@V)c, (@V)b, (@V){});", mask_for(floats, "a")),
                floats);
}

// Looks up the count for each half of each byte, unless the processor has an instruction for it.
// That is no part of the AVX-512 that variants require, so it is asked for on the spot.
Spelling VectorSpeller::popcount(const Node& node) const {
  const Type held = held_as(node.type);
  const Text table = of_lanes(held, [&](int k) {
    constexpr uint32_t kCounts[] = {0x02010100, 0x03020201, 0x03020201, 0x04030302};
    if (held.bytes() == 4) return fmt::format("{:#x}", kCounts[k % 4]);
    return fmt::format("{:#x}", uint64_t{kCounts[2 * k % 4 + 1]} << 32 | kCounts[2 * k % 4]);
  });
  const Text by_instruction = fmt::format(
      "  if (__builtin_expect(__builtin_cpu_supports(\"avx512vpopcntdq\") != 0, 1)) {{\n"
      "    __asm__ volatile(\"vpopcnt{} %1, %0\" : \"=v\"(a) : \"v\"(x));\n    return a;\n  }}\n",
      held.bytes() == 8 ? 'q' : 'd');
  const Text body = fmt::format(
      "const @U table = {}, zero = {{0}}, low = (@U)@_set1_epi8(15), x = (@U){};\n{}"
      "  const @U bytes = (@U)@_shuffle_epi8((@V)table, (@V)(x & low)) + "
      "(@U)@_shuffle_epi8((@V)table, (@V)(x >> 4 & low));\n  return (@T){};",
      table, extended(node.type.as_unsigned(), "a"), avx512() ? by_instruction : "",
      held.bytes() == 8 ? "@_sad_epu8((@V)bytes, (@V)zero)"
                        : "(bytes * (zero + 0x01010101) >> 24)");
  return define(node, "popcount", body, node.type);
}

Spelling VectorSpeller::conversion(const Node& node) const {
  const Type from = node.operands[0]->type, to = node.type;
  const Expr a = parameter(node, 0);
  if (from.is_bool()) return define(node, "cast", select(a, filled(to, 1), filled(to, 0)));
  if (to.is_bool()) return define(node, "cast", binary(Op::Ne, a, filled(from, 0)));
  if (from.is_integer()) return to.is_integer() ? resizing(node) : to_float(node);
  if (to.is_integer()) return to_integer(node);
  return to.bytes() == 8 ? define(node, "cast", "return (@T)@_cvtps_pd(a);", to)
                         : define(node, "cast", "return (@R)@_cvtpd_ps((@V)a);", from);
}

Spelling VectorSpeller::resizing(const Node& node) const {
  const Type from = held_as(node.operands[0]->type), to = held_as(node.type);
  Text value = "(@T)a";
  if (from.bytes() < to.bytes()) {
    value = fmt::format("(@T)@_cvtep{}32_epi64((__m{}i)a)", from.is_signed() ? 'i' : 'u',
                        32 * from.lanes);
  } else if (from.bytes() > to.bytes()) {
    value = "(@T)" + (avx512() ? "_mm512_cvtepi64_epi32((__m512i)a)" : mask_for(to, "a"));
  }
  return define(node, "cast", "return " + extended(node.type, value) + ";", node.type);
}

Spelling VectorSpeller::to_float(const Node& node) const {
  const Type from = held_as(node.operands[0]->type), to = node.type;
  const int bits = from.bits() * from.lanes, widest = std::max(from.bits(), to.bits()) * to.lanes;
  const Text prefix = widest == 128 ? "_mm_" : fmt::format("_mm{}_", widest);
  if (avx512() || from.scalar == Scalar::I32) {
    return define(node, "cast",
                  fmt::format("return (@T){}cvtep{}{}_@S((__m{}i)a);", prefix,
                              from.is_signed() ? 'i' : 'u', from.bits(), bits),
                  to);
  }
  // AVX2 converts only signed 32 bits. These convert two halves exactly, and round once.
  if (from.bytes() == 4) {
    return define(node, "cast",
                  fmt::format("return (@T){0}cvtepi32_@S((__m{1}i)(a >> 16)) * 65536 + "
                              "(@T){0}cvtepi32_@S((__m{1}i)(a & 65535));",
                              prefix, bits),
                  to);
  }
  if (to.bytes() == 4) return lane_by_lane(node);
  return define(node, "cast",
                fmt::format("@T high = (@T)((@U)a >> 32 ^ 0x45300000{0}0000000) - "
                            "(@T)_mm256_set1_epi64x(0x45300000{0}0100000);\n"
                            "  __asm__(\"\" : \"+v\"(high));\n"
                            "  return high + (@T)(((@U)a & 0xffffffff) | 0x4330000000000000);",
                            from.is_signed() ? 8 : 0),
                to);
}

Spelling VectorSpeller::to_integer(const Node& node) const {
  const Type from = node.operands[0]->type, to = node.type;
  const Expr a = parameter(node, 0);
  const Type i32 = kI32.with_lanes(to.lanes), i64 = kI64.with_lanes(to.lanes);
  if (to == i32) return define(node, "cast", "return (@R)@_cvtt@S_epi32((@V)a);", from);
  if (to.bytes() < 4) return define(node, "cast", cast(to, cast(i32, a)));
  if (to.scalar == Scalar::U32 && to.lanes == (avx512() ? 8 : 4)) {
    return define(node, "cast", cast(to, cast(i64, a)));
  }
  if (to != i64) return lane_by_lane(node);
  if (avx512()) return define(node, "cast", "return (@R)_mm512_cvtt@S_epi64((@V)a);", from);
  // AVX2 converts only to 32 bits, and gives the lowest value for what does not fit.
  Spelling slow = lane_by_lane(node);
  slow.pattern.replace(slow.pattern.find("$0"), 2, "a");
  return define(
      node, "cast",
      fmt::format("const __m128i r = @_cvtt@S_epi32((@V)a);\n"
                  "  if (_mm_movemask_epi8(_mm_cmpeq_epi32(r, _mm_set1_epi32(INT32_MIN)))) "
                  "return {};\n  return (@R)_mm256_cvtepi32_epi64(r);",
                  slow.pattern),
      from, slow.definitions);
}

}  // namespace cyoffload::emit
