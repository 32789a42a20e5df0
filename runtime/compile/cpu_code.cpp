#include "compile/cpu_code.hpp"

#include <fmt/format.h>

#include <set>

#include "compile/cpu_function.hpp"
#include "compile/cpu_variants.hpp"
#include "emit/vector_dialect.hpp"

namespace cyoffload::compile {
namespace {

// A short loop that lies across two cache lines may run at half speed. Before version 12, GCC
// would forget the command line's options.
constexpr const char* kPrelude = R"(#include <math.h>
#include <string.h>
#if __GNUC__ >= 12 && !defined(__clang__) && !defined(__INTEL_COMPILER) && !defined(__NVCOMPILER)
#define CYOFFLOAD_ALIGN_LOOPS __attribute__((optimize("align-loops=64")))
#else
#define CYOFFLOAD_ALIGN_LOOPS
#endif
#define CYOFFLOAD_FAIL(code, at) (task->error = (code), task->stopped_at = (at))
)";

constexpr const char* kInstructionSets[] = {"CYOFFLOAD_BASELINE", "CYOFFLOAD_AVX2",
                                            "CYOFFLOAD_AVX512"};

std::string only_with_simd(const std::string& text) {
  return "#ifdef CYOFFLOAD_SIMD\n" + text + "#endif\n";
}

// Returns the variant's row of the table.
std::string add_variant(CpuCode& code, const CpuVariant& variant, const std::string& name) {
  const bool simd = variant.instruction_set != CYOFFLOAD_BASELINE;
  const bool fastmath = variant.region.fastmath;
  std::vector<std::string> calls;
  const CpuFunction function = print_function(
      variant.region, simd && !variant.left_to_compiler
                          ? emit::vector_dialect(variant.instruction_set, fastmath, calls)
                          : emit::scalar_cpu_dialect(fastmath));
  if (simd) code.support.push_back(emit::kVectorPrelude);
  for (const std::string& definition : function.definitions) {
    const bool needs_simd = definition.find("CYOFFLOAD_FOR_") != std::string::npos ||
                            definition.find("vector_size") != std::string::npos;
    code.support.push_back(needs_simd ? only_with_simd(definition) : definition);
  }

  std::string text = fmt::format(
      "static {}{}void {}(cyoffload_task* task) {}",
      simd ? emit::target_attribute(variant.instruction_set) + " " : "",
      variant.left_to_compiler ? "CYOFFLOAD_O3 " : "CYOFFLOAD_ALIGN_LOOPS ", name, function.body);
  std::string locals, symbols;
  for (const cyoffload_local& local : function.locals) {
    locals += fmt::format("{{{}, {}, {}}}, ", local.index, local.statement, local.factor);
  }
  if (!locals.empty())
    text += fmt::format("static const cyoffload_local {}_locals[] = {{{}}};\n", name, locals);
  for (const std::string& symbol : calls) symbols += symbol + " ";
  code.code += simd ? only_with_simd(text) : text;

  const std::string row = fmt::format(
      "  {{{}, {}, \"{}\",\n   \"{}\", {}, {}, {}, {}, {}, {}, {}}},\n", name,
      kInstructionSets[variant.instruction_set], to_text(variant.assumptions), symbols,
      locals.empty() ? "0" : name + "_locals", function.locals.size(), variant.shared_loop,
      variant.widened_loop, variant.least_trips, variant.granule, variant.gain);
  return simd ? only_with_simd(row) : row;
}

}  // namespace

CpuCode make_cpu_code(const analysis::Facts& facts, const std::string& symbol) {
  CpuCode code{.support = {kPrelude}};
  std::string rows;
  int number = 0;
  for (const CpuVariant& variant : make_cpu_variants(facts)) {
    rows += add_variant(code, variant, fmt::format("{}_cpu{}", symbol, number++));
  }
  code.code +=
      fmt::format("static const cyoffload_variant {}_variants[] = {{\n{}}};\n", symbol, rows);
  std::set<std::string> seen;
  std::erase_if(code.support, [&](const std::string& piece) { return !seen.insert(piece).second; });
  return code;
}

}  // namespace cyoffload::compile
