// The vector dialect's libm.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "emit/vector_dialect.hpp"
#include "emit/vector_speller.hpp"

namespace cyoffload::emit {

using namespace ir;

namespace {

constexpr std::string_view kInstructions[] = {"sqrt",  "fabs", "copysign", "fmin", "fmax", "fma",
                                              "floor", "ceil", "trunc",    "rint", "round"};

// Those of libmvec that stay within 4 ULP of the scalar function.
constexpr std::string_view kLibrary[] = {
    "exp",   "exp2", "expm1", "log",   "log2",  "log10", "log1p", "pow",   "cbrt",
    "hypot", "sin",  "cos",   "tan",   "asin",  "acos",  "atan",  "atan2", "sinh",
    "cosh",  "tanh", "asinh", "acosh", "atanh", "erf",   "erfc"};

// As the instructions number them.
constexpr std::string_view kRoundings[] = {"rint", "floor", "ceil", "trunc"};

// Clang passes wide vectors in registers only if the whole file is compiled for them, whatever a
// function's own target. This calls `function` on *a and *b, and leaves the result in *a.
constexpr const char* kThunk = R"(#ifdef __clang__
static __attribute__((naked, noinline)) {2} void cyoffload_{3}_call{0}(void* a, void* b, uint64_t function) {{
  __asm__("push %rbx; mov %rdi, %rbx; vmovups (%rdi), %{1}mm0; vmovups (%rsi), %{1}mm1;"
          "call *%rdx; vmovups %{1}mm0, (%rbx); pop %rbx; ret");
}}
#endif
)";

Expr call_to(std::string_view name, std::vector<Expr> operands) {
  return call(*find_math_function(name), std::move(operands));
}

}  // namespace

bool has_vector_form(const MathFunction& function) {
  return std::ranges::count(kInstructions, function.name) +
         std::ranges::count(kLibrary, function.name);
}

Spelling VectorSpeller::call(const Node& node) const {
  const std::string_view name = node.function->name;
  const auto with_body = [&](const Text& body) { return define(node, name, body, node.type); };
  const Expr a = parameter(node, 0);
  if (name == "sqrt") return with_body("return (@T)@_sqrt_@S((@V)a);");
  if (name == "fma") return with_body("return (@T)@_fmadd_@S((@V)a, (@V)b, (@V)c);");
  if (name == "fabs" || name == "copysign") {
    return with_body(
        fmt::format("const @U sign = (@U)@_set1_@S(-0.0); return (@T)(((@U)a & ~sign){});",
                    name == "fabs" ? "" : " | ((@U)b & sign)"));
  }
  if (name == "fmin" || name == "fmax") {
    const Expr b = parameter(node, 1);
    return define(
        node, name,
        select(binary(Op::Ne, b, b), a, binary(name == "fmin" ? Op::Min : Op::Max, b, a)));
  }
  if (const auto* mode = std::ranges::find(kRoundings, name); mode != std::end(kRoundings)) {
    return with_body(fmt::format("return (@T)@_{}_@S((@V)a, {} | _MM_FROUND_NO_EXC);",
                                 avx512() ? "roundscale" : "round", mode - kRoundings));
  }
  if (name == "round") {
    const Type scalar = node.type.with_lanes(1);
    const double below_half = scalar == kF32 ? std::nextafter(0.5f, 0.f) : std::nextafter(0.5, 0.);
    const Expr nudge = ir::intrinsic("splat", node.type, {real(below_half, scalar)});
    return define(node, name, call_to("trunc", {add(a, call_to("copysign", {nudge, a}))}));
  }
  return has_vector_form(*node.function) ? library_call(node) : lane_by_lane(node);
}

Spelling VectorSpeller::library_call(const Node& node) const {
  const int bits = node.type.bits() * node.type.lanes;
  const bool two = node.operands.size() == 2;
  const Text symbol = fmt::format("_ZGV{}N{}{}_{}{}",
                                  bits == 128   ? 'b'
                                  : bits == 256 ? 'd'
                                                : 'e',
                                  node.type.lanes, two ? "vv" : "v", node.function->name,
                                  node.type.bytes() == 4 ? "f" : "");
  const auto index = std::ranges::find(calls_, symbol) - calls_.begin();
  if (index == std::ssize(calls_)) calls_.push_back(symbol);

  std::vector<Expr> operands;
  for (size_t k = 0; k < node.operands.size(); ++k) operands.push_back(parameter(node, k));
  std::vector<Text> needs;
  const Text lacking =
      print(ir::intrinsic(fmt::format("host_{}", node.function->name), node.type, operands), needs);
  Node with_address = node;
  with_address.operands.push_back(integer(0, kU64));
  needs.push_back(fmt::format(kThunk, bits,
                              bits == 128   ? 'x'
                              : bits == 256 ? 'y'
                                            : 'z',
                              target_attribute(instruction_set_), avx512() ? "avx512" : "avx2"));
  const Text body = fmt::format(
      "if (!{0}) return {1};\n"
      "#ifdef __clang__\n"
      "  cyoffload_{2}_call{3}(&a, &{4}, {0});\n  return a;\n"
      "#else\n"
      "  return ((@T(*)({5})){0})({6});\n"
      "#endif\n",
      two ? 'c' : 'b', lacking, avx512() ? "avx512" : "avx2", bits, two ? 'b' : 'a',
      two ? "@T, @T" : "@T", two ? "a, b" : "a");
  Spelling spelling = define(with_address, node.function->name, body, node.type, needs);
  spelling.pattern.replace(spelling.pattern.rfind('$'), 2,
                           fmt::format("(uint64_t)task->calls[{}]", index));
  return spelling;
}

}  // namespace cyoffload::emit
