#include "emit/vector_dialect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "emit/printer.hpp"
#include "emit/spellings.hpp"
#include "emit/vector_speller.hpp"

namespace cyoffload::emit {

using namespace ir;

namespace {

// A value that has passed through an empty `asm` cannot be fused with what follows. Pragmas and
// attributes that ask for the same give way to some compiler flags.
constexpr const char* kRounded = R"(#if defined(__GNUC__) && defined(__x86_64__)
#define CYOFFLOAD_ROUND(x) __asm__("" : "+v"(x))
#elif defined(__GNUC__) && defined(__aarch64__)
#define CYOFFLOAD_ROUND(x) __asm__("" : "+w"(x))
#elif defined(__GNUC__)
#define CYOFFLOAD_ROUND(x) __asm__("" : "+m"(x))
#else
#define CYOFFLOAD_ROUND(x) (void)0
#endif
)";

std::string scalar_name(Type type) { return name_in(kCTypes, type); }

// Compilers turn division by a power of two into a product.
bool is_product(const Node& node) {
  return node.type.is_float() && (node.op == Op::Mul || node.op == Op::Div);
}

bool is_absolute_value(const Node& node) {
  if (node.op != Op::Select || !node.type.is_signed() || node.type.bytes() < 4) return false;
  const Expr& value = node.operands[2];
  return same(node.operands[0], less(value, integer(0, node.type))) &&
         same(node.operands[1], unary(Op::Neg, value));
}

// Written as a choice, it would become a branch.
Spelling absolute_value(const Node& node) {
  Spelling spelling = kCFunctions.define(
      {.op = Op::Neg, .type = node.type, .operands = {node.operands[2]}}, "abs",
      fmt::format("const {0} sign = ({0})(a >> {1}); return ({2})((({0})a ^ sign) - sign);",
                  scalar_name(node.type.as_unsigned()), node.type.bits() - 1,
                  scalar_name(node.type)));
  spelling.pattern.replace(spelling.pattern.find("$0"), 2, "$2");
  return spelling;
}

// Where the processor that the compiler assumes cannot fuse, the `asm` would only keep it from
// using vectors of its own accord.
std::optional<Spelling> scalar_operation(const Node& node, bool fastmath, bool can_fuse) {
  if (is_truncation(node) && node.type.is_unsigned() && node.type.bytes() >= 4) {
    return kCFunctions.truncation(node);
  }
  if (is_absolute_value(node)) return absolute_value(node);
  if (fastmath || !is_product(node)) return dialect_of(Language::C).operation(node);
  const char* round = can_fuse ? " CYOFFLOAD_ROUND(a); "
                               : "\n#if !defined(__x86_64__) || defined(__AVX__)\n"
                                 "  CYOFFLOAD_ROUND(a);\n#endif\n  ";
  Spelling spelling =
      kCFunctions.define(node, fmt::format("{}{}", can_fuse ? "rounded_" : "", name_of(node.op)),
                         fmt::format("a {}= b;{}return a;", node.op == Op::Mul ? '*' : '/', round));
  spelling.definitions.insert(spelling.definitions.begin(), kRounded);
  return spelling;
}

// Also one that `parameter` has made.
bool is_address(const Expr& operand) {
  return operand->op == Op::Address || operand->name == "(char*)a";
}

std::string short_name(Type type) {
  return type.lanes == 1 ? std::string(type.name()) : fmt::format("{}x{}", type.name(), type.lanes);
}

void append_new(std::vector<std::string>& all, const std::vector<std::string>& more) {
  for (const std::string& text : more) {
    if (std::ranges::count(all, text) == 0) all.push_back(text);
  }
}

}  // namespace

const char* const kVectorPrelude =
    R"(#if defined(__x86_64__) && defined(__linux__) && !defined(__INTEL_COMPILER) && \
    !defined(__NVCOMPILER) && (__GNUC__ >= 8 || __clang_major__ >= 8)
#define CYOFFLOAD_SIMD
#pragma GCC diagnostic push
#ifndef __clang__ /* GCC 12 warns of its own intrinsics in C++. */
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#define CYOFFLOAD_FOR_AVX2 __attribute__((target("avx2,bmi,bmi2,fma,popcnt")))
#define CYOFFLOAD_FOR_AVX512 \
  __attribute__((target("avx2,bmi,bmi2,fma,popcnt,avx512f,avx512bw,avx512dq,avx512vl")))
#define CYOFFLOAD_INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define CYOFFLOAD_O3
#else
#define CYOFFLOAD_O3 __attribute__((optimize("O3")))
#endif
#endif
)";

std::string target_attribute(int instruction_set) {
  return instruction_set == CYOFFLOAD_AVX512 ? "CYOFFLOAD_FOR_AVX512" : "CYOFFLOAD_FOR_AVX2";
}

Dialect scalar_cpu_dialect(bool fastmath) {
  Dialect dialect = dialect_of(Language::C);
  dialect.operation = [=](const Node& node) { return scalar_operation(node, fastmath, false); };
  return dialect;
}

Dialect vector_dialect(int instruction_set, bool fastmath, std::vector<std::string>& calls) {
  const VectorSpeller speller(instruction_set, fastmath, calls);
  Dialect dialect = dialect_of(Language::C);
  dialect.type = [=](Type type) { return speller.type(type); };
  dialect.operation = [=](const Node& node) { return speller.operation(node); };
  dialect.local_declaration = "__attribute__((aligned(64))) ";
  return dialect;
}

bool VectorSpeller::avx512() const { return instruction_set_ == CYOFFLOAD_AVX512; }

Type VectorSpeller::held_as(Type type) const {
  if (type.is_bool()) return (type.lanes == 4 ? kI64 : kI32).with_lanes(type.lanes);
  return type.bytes() < 4 ? kI32.with_lanes(type.lanes) : type;
}

Spelling VectorSpeller::type(Type type) const {
  if (type.lanes == 1) return {scalar_name(type), {}};
  if (type.is_bool() && avx512()) return {fmt::format("__mmask{}", type.lanes), {}};
  const Type held = held_as(type);
  const std::string name = "cyoffload_" + short_name(held);
  return {name,
          {fmt::format("typedef {} {} __attribute__((vector_size({})));\n", scalar_name(held), name,
                       held.bytes() * held.lanes)}};
}

std::optional<Spelling> VectorSpeller::operation(const Node& node) const {
  if (node.op == Op::Intrinsic && node.name == "lowest_bit") {
    return Spelling{"((int64_t)__builtin_ctzll($0))", {}};
  }
  const auto is_vector = [](const Expr& operand) { return operand->type.lanes > 1; };
  if (node.type.lanes == 1 && std::ranges::none_of(node.operands, is_vector)) {
    return scalar_operation(node, fastmath_, true);
  }
  Spelling spelling = node.op == Op::Intrinsic ? intrinsic(node)
                      : node.op == Op::Call    ? call(node)
                                               : arithmetic(node);
  if (is_product(node)) spelling.definitions.insert(spelling.definitions.begin(), kRounded);
  return spelling;
}

Spelling VectorSpeller::define(const Node& node, std::string_view stem, Text body, Type subject,
                               std::vector<Text> needs) const {
  const auto named = [&](Type of) {
    const Spelling spelling = type(of);
    needs.insert(needs.begin(), spelling.definitions.begin(), spelling.definitions.end());
    return spelling.pattern;
  };
  const bool acts = node.op == Op::Intrinsic && node.name.starts_with("store");
  const Text result = acts ? "void" : named(node.type);
  Text name =
      fmt::format("cyoffload_{}_{}_{}", avx512() ? "avx512" : "avx2", stem, short_name(node.type));
  Text parameters, arguments;
  for (size_t k = 0; k < node.operands.size(); ++k) {
    const Expr& operand = node.operands[k];
    const bool points = is_address(operand);
    const char* comma = k == 0 ? "" : ", ";
    parameters += fmt::format("{}{} {}", comma, points ? "char*" : named(operand->type), "abcd"[k]);
    arguments += fmt::format("{}${}", comma, k);
    if (operand->type != node.type && !points) name += "_" + short_name(operand->type);
  }
  const Type held = held_as(subject);
  const int bits = held.bits() * held.lanes;
  const Spelling element = dialect_of(Language::C).type_in_memory(subject.with_lanes(1));
  if (body.find("@E") != Text::npos) append_new(needs, element.definitions);
  const std::pair<std::string_view, Text> fields[] = {
      {"@T", named(subject)},
      {"@U", named(held.as_unsigned())},
      {"@R", result},
      {"@N", std::to_string(held.lanes)},
      {"@V", fmt::format("__m{}{}", bits,
                         !held.is_float()    ? "i"
                         : held.bytes() == 8 ? "d"
                                             : "")},
      {"@_", bits == 128 ? "_mm_" : fmt::format("_mm{}_", bits)},
      {"@S", !held.is_float()    ? fmt::format("epi{}", held.bits())
             : held.bytes() == 8 ? "pd"
                                 : "ps"},
      {"@E", element.pattern},
      {"@B", std::to_string(subject.bytes())}};
  for (const auto& [field, text] : fields) {
    for (size_t at; (at = body.find(field)) != Text::npos;) body.replace(at, field.size(), text);
  }
  const bool rare = stem.starts_with("some_");
  needs.push_back(fmt::format("{} {} {} {}({}) {{ {} }}\n",
                              rare ? "static __attribute__((noinline))" : "CYOFFLOAD_INLINE",
                              target_attribute(instruction_set_), result, name,
                              parameters.empty() ? "void" : parameters, body));
  return {fmt::format("{}({})", name, arguments), std::move(needs)};
}

Spelling VectorSpeller::define(const Node& node, std::string_view stem, const Expr& value) const {
  std::vector<Text> needs;
  const Text body = fmt::format("return {};", print(value, needs));
  return define(node, stem, body, node.type, needs);
}

Expr VectorSpeller::parameter(const Node& node, size_t index) {
  const Expr& operand = node.operands[index];
  const bool points = is_address(operand);
  return ir::intrinsic(points ? "(char*)a" : Text(1, "abcd"[index]), operand->type);
}

std::string VectorSpeller::print(const Expr& expr, std::vector<Text>& needs) const {
  const Region none;
  const Dialect dialect = vector_dialect(instruction_set_, fastmath_, calls_);
  Printer printer(none, dialect);
  const Text text = printer.expression(expr);
  append_new(needs, printer.definitions());
  return text;
}

std::string VectorSpeller::of_lanes(Type of, const std::function<Text(int)>& lane) const {
  Text text = "{";
  for (int k = 0; k < of.lanes; ++k) text += (k == 0 ? "" : ", ") + lane(k);
  return text + "}";
}

Spelling VectorSpeller::lane_by_lane(const Node& node, const Expr& scalar_form) const {
  std::vector<Expr> operands;
  for (size_t k = 0; k < node.operands.size(); ++k) {
    const Type type = node.operands[k]->type.with_lanes(1);
    operands.push_back(
        ir::intrinsic(fmt::format("(({}){}[k])", scalar_name(type), "abcd"[k]), type));
  }
  std::vector<Text> needs;
  const Text body = fmt::format("@T r = {{0}}; for (int k = 0; k < @N; ++k) r[k] = {}; return r;",
                                print(with_operands(scalar_form, operands), needs));
  const std::string_view stem =
      scalar_form->function ? scalar_form->function->name : name_of(node.op);
  return define(node, fmt::format("some_{}", stem), body, node.type, needs);
}

Spelling VectorSpeller::lane_by_lane(const Node& node) const {
  return lane_by_lane(node, std::make_shared<const Node>(node));
}

// AVX2 wants a mask whose lanes are as wide as the values'.
std::string VectorSpeller::mask_for(Type of, const Text& mask) const {
  if (avx512() || held_as(of).bytes() * of.lanes == 32) return mask;
  return fmt::format(
      "_mm_shuffle_ps(_mm256_castps256_ps128((__m256){0}), _mm256_extractf128_ps((__m256){0}, 1), "
      "0x88)",
      mask);
}

}  // namespace cyoffload::emit
