// The vector dialect's intrinsics, which transform/simd/lanes.hpp describes.
#include <fmt/format.h>

#include "emit/vector_speller.hpp"
#include "transform/simd/lanes.hpp"

// Copies are spelt `__builtin_memcpy`, because _FORTIFY_SOURCE makes a call of plain `memcpy`.
namespace cyoffload::emit {

using namespace ir;
namespace lanes = transform::lanes;

namespace {

bool is_masked(const Node& node) { return node.operands.back()->type.is_bool(); }

// The element type that AVX2's masked moves point at.
const char* pointee(Type type) {
  if (type.is_float()) return type.bytes() == 8 ? "double" : "float";
  return type.bytes() == 8 ? "long long" : "int";
}

std::string with_parameters(std::string pattern) {
  for (size_t at; (at = pattern.find('$')) != std::string::npos;) {
    pattern.replace(at, 2, 1, "abcd"[pattern[at + 1] - '0']);
  }
  return pattern;
}

}  // namespace

Spelling VectorSpeller::intrinsic(const Node& node) const {
  const Text& name = node.name;
  if (name == "load") return load(node);
  if (name == "load_strided") return load_strided(node);
  if (name == "gather") return gather(node);
  if (name == "store") return store(node);
  if (name == "store_strided") return store_strided(node);
  if (name.starts_with("host_")) {
    return lane_by_lane(node, ir::call(*find_math_function(name.substr(5)), node.operands));
  }
  if (name == "bits") {
    const Type mask = node.operands[0]->type;
    return define(node, name,
                  avx512()          ? "return a;"
                  : mask.lanes == 4 ? "return (unsigned)_mm256_movemask_pd((__m256d)a);"
                                    : "return (unsigned)_mm256_movemask_ps((__m256)a);",
                  mask);
  }
  if (name != "splat" && name != "numbers") return {name, {}};
  if (node.type.is_bool() && avx512()) return define(node, name, "return (@T)-a;", node.type);
  const Text lanes = of_lanes(node.type, [&](int k) {
    return name == "numbers" ? std::to_string(k) : node.type.is_bool() ? "-a" : "a";
  });
  return define(node, name, fmt::format("const @T r = {}; return r;", lanes), node.type);
}

Spelling VectorSpeller::load(const Node& node) const {
  const Type type = node.type;
  const bool masked = is_masked(node);
  const auto with_body = [&](const Text& body) { return define(node, "load", body, type); };
  if (type.bytes() >= 4) {
    if (!masked) return with_body("@T r; __builtin_memcpy(&r, a, sizeof r); return r;");
    if (avx512()) return with_body("return (@T)@_maskz_loadu_@S(b, a);");
    return with_body(fmt::format("return (@T)@_maskload_@S((const {}*)a, (__m{}i){});",
                                 pointee(type), type.bits() * type.lanes, mask_for(type, "b")));
  }
  if (masked && !avx512()) {
    return define(node, "load",
                  ir::intrinsic("load_strided", type,
                                {parameter(node, 0), integer(type.bytes()), parameter(node, 1)}));
  }
  const int bytes = type.bytes() * type.lanes;
  const Text packed =
      masked ? fmt::format("_mm{}_maskz_loadu_epi{}(b, a)", bytes == 32 ? "256" : "", type.bits())
      : bytes == 32 ? "_mm256_loadu_si256((const __m256i*)(void*)a)"
      : bytes == 16 ? "_mm_loadu_si128((const __m128i*)(void*)a)"
                    : "_mm_loadl_epi64((const __m128i*)(void*)a)";
  const Text extend = fmt::format("@_cvtep{}{}_epi32", type.is_signed() ? 'i' : 'u', type.bits());
  const bool by_word = !masked && bytes == 4;
  // GCC 13 crashes if it can fuse the load and the extension with a later blend.
  return with_body(fmt::format("{}@T r = (@T){}({}); __asm__(\"\" : \"+v\"(r)); return r;",
                               by_word ? "int word; __builtin_memcpy(&word, a, 4); " : "", extend,
                               by_word ? "_mm_cvtsi32_si128(word)" : packed));
}

Spelling VectorSpeller::load_strided(const Node& node) const {
  const Type type = node.type;
  const Expr address = parameter(node, 0), size = integer(type.bytes());
  std::vector<Text> needs;
  if (is_masked(node)) {
    const Expr mask = parameter(node, 2);
    const Text bits = print(lanes::bits(mask), needs);
    const Text whole = print(lanes::load(type, address, parameter(node, 1)), needs);
    const Text adjacent = avx512() || type.bytes() >= 4
                              ? "if (b == @B) return " +
                                    print(lanes::load(type, address, size, mask), needs) + ";\n  "
                              : "";
    const Spelling some =
        define(node, "some_load",
               fmt::format("@T r = {{0}}; for (int k = 0; k < @N; ++k) if ({} >> k & 1) "
                           "r[k] = *(@E*)(a + k * b); return r;",
                           bits),
               type, needs);
    return define(node, "load_strided",
                  fmt::format("{}return {} == (1 << @N) - 1 ? {} : {};", adjacent, bits, whole,
                              with_parameters(some.pattern)),
                  type, some.definitions);
  }
  Text body =
      fmt::format("if (b == @B) return {};\n  ", print(lanes::load(type, address, size), needs));
  if (type.scalar == Scalar::U8) {
    // Channels of pixels: two 8-byte loads span four lanes, and end on the last one's byte.
    const Text order = of_lanes(type, [](int k) {
      return fmt::format("-256 | (int32_t)({0} * b < 8 ? {0} * b : 15 - {1} * b)", k % 4,
                         3 - k % 4);
    });
    const Text words = of_lanes(type.with_lanes(type.lanes / 2), [](int k) {
      return fmt::format("*(const word*)(a + {} * b{})", k / 2 * 4 + k % 2 * 3,
                         k % 2 ? " - 7" : "");
    });
    body += fmt::format(
        "if (b >= 3 && b <= 5) {{\n"
        "    typedef long long __attribute__((aligned(1), may_alias)) word;\n"
        "    const @T order = {};\n    const @V words = {};\n"
        "    return (@T)@_shuffle_epi8(words, (@V)order);\n  }}\n  ",
        order, words);
  }
  const Text each = of_lanes(type, [](int k) { return fmt::format("*(@E*)(a + {} * b)", k); });
  return define(node, "load_strided", body + fmt::format("{{ const @T r = {}; return r; }}", each),
                type, needs);
}

// By scalar loads: the instructions for it are slower on many processors, and little faster on any.
Spelling VectorSpeller::gather(const Node& node) const {
  const Type type = node.type;
  std::vector<Text> needs;
  Text body;
  if (is_masked(node)) {
    const Expr offsets = parameter(node, 1);
    const Expr elsewhere = ir::intrinsic("(int64_t)((uintptr_t)&zero - (uintptr_t)a)", kI64);
    const Expr safe = select(parameter(node, 2), offsets, lanes::splat(elsewhere, type.lanes));
    body = fmt::format("static const int64_t zero = 0;\n  b = {};\n  ", print(safe, needs));
  }
  const Text each =
      of_lanes(type, [](int k) { return fmt::format("*(@E*)((uintptr_t)a + b[{}])", k); });
  return define(node, "gather", body + fmt::format("{{ const @T r = {}; return r; }}", each), type,
                needs);
}

Spelling VectorSpeller::store(const Node& node) const {
  const Type type = node.operands[1]->type;
  const bool masked = is_masked(node);
  std::vector<Text> needs;
  const auto with_body = [&](const Text& body) { return define(node, "store", body, type, needs); };
  if (avx512() && type.bytes() < 4) {
    return with_body(fmt::format("@_mask_cvtepi32_storeu_epi{}(a, {}, (@V)b);", type.bits(),
                                 masked ? "c" : "(1 << @N) - 1"));
  }
  if (!masked && type.bytes() >= 4) return with_body("__builtin_memcpy(a, &b, sizeof b);");
  if (!masked) {
    const Text order = of_lanes(type, [&](int k) {
      return type.bytes() == 1 ? "0x0c080400" : k % 2 == 0 ? "0x05040100" : "0x0d0c0908";
    });
    return with_body(
        fmt::format("const @T order = {}, r = (@T)@_shuffle_epi8((@V)b, (@V)order);\n"
                    "  for (int k = 0; k < @N; k += 4) __builtin_memcpy(a + k * @B, (const "
                    "char*)&r + 4 * k, 4 * @B);",
                    order));
  }
  if (avx512()) return with_body("@_mask_storeu_@S(a, c, (@V)b);");
  const Expr address = parameter(node, 0), value = parameter(node, 1), mask = parameter(node, 2);
  const Expr size = integer(type.bytes());
  if (type.bytes() < 4) {
    return with_body(
        print(ir::intrinsic("store_strided", kBool, {address, value, size, mask}), needs) + ";");
  }
  // Some processors take far longer over a masked store.
  return with_body(
      fmt::format("if ({} == (1 << @N) - 1) __builtin_memcpy(a, &b, sizeof b);\n"
                  "  else @_maskstore_@S(({}*)a, (__m{}i){}, (@V)b);",
                  print(lanes::bits(mask), needs), pointee(type), type.bits() * type.lanes,
                  mask_for(type, "c")));
}

Spelling VectorSpeller::store_strided(const Node& node) const {
  const Type type = node.operands[1]->type;
  const Expr address = parameter(node, 0), value = parameter(node, 1), size = integer(type.bytes());
  std::vector<Text> needs;
  if (!is_masked(node)) {
    Text body = fmt::format("if (c == @B) {{ {}; return; }}",
                            print(lanes::store(address, size, value), needs));
    for (int k = 0; k < type.lanes; ++k)
      body += fmt::format("\n  *(@E*)(a + {0} * c) = (@E)b[{0}];", k);
    return define(node, "store_strided", body, type, needs);
  }
  const Expr mask = parameter(node, 3);
  const Text bits = print(lanes::bits(mask), needs);
  const Text whole = print(lanes::store(address, parameter(node, 2), value), needs);
  const Text adjacent =
      avx512() || type.bytes() >= 4
          ? "if (c == @B) " + print(lanes::store(address, size, value, mask), needs) + ";\n  else "
          : "";
  const Spelling some =
      define(node, "some_store",
             fmt::format("for (uint64_t left = {}; left; left &= left - 1) "
                         "*(@E*)(a + __builtin_ctzll(left) * c) = (@E)b[__builtin_ctzll(left)];",
                         bits),
             type, needs);
  return define(node, "store_strided",
                fmt::format("{}if ({} == (1 << @N) - 1) {};\n  else {};", adjacent, bits, whole,
                            with_parameters(some.pattern)),
                type, some.definitions);
}

}  // namespace cyoffload::emit
