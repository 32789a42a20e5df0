// Chooses among a module's variants.
#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "analysis/assumptions.hpp"
#include "cpu/vector_math.hpp"
#include "ir/walk.hpp"
#include "launch/on_cpu.hpp"

namespace cyoffload::launch {
namespace {

using analysis::Facts;
using analysis::Wide;

constexpr std::string_view kInstructionSets[] = {"baseline", "avx2", "avx512"};

// For one thread. Widened code needs a multiple of what the plain variant does.
constexpr Wide kMostWidenedLocalBytes = Wide{32} << 20;
constexpr Wide kMostLocalBytes = Wide{1} << 40;

int32_t processor_instruction_set() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma"))
    return CYOFFLOAD_BASELINE;
  const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw");
  return avx512 ? CYOFFLOAD_AVX512 : CYOFFLOAD_AVX2;
#else
  return CYOFFLOAD_BASELINE;
#endif
}

Wide most_trips(const Facts& facts, ir::StmtId id) {
  const analysis::StmtFacts& about = facts.stmts.at(id);
  return about.reached ? std::clamp<Wide>(about.trips.high, 0, INT64_MAX) : 0;
}

Wide units_of(const cyoffload_local& local, const Facts& facts) {
  if (local.statement >= 0) return most_trips(facts, local.statement);
  return facts.arrays.at(~local.statement).touched.value().high + 1;
}

// It has no variant if this one may not run.
CpuChoice try_variant(const cyoffload_variant& variant, const Facts& facts) {
  const bool widened = variant.widened_loop >= 0;
  if (widened && most_trips(facts, variant.widened_loop) < variant.least_trips) return {};
  if (!analysis::hold(analysis::parse_assumptions(variant.assumes), facts)) return {};
  CpuChoice choice{.variant = &variant};
  for (const cyoffload_local& local : std::span(variant.locals, variant.local_count)) {
    const Wide bytes = units_of(local, facts) * local.factor;
    if (bytes > (widened ? kMostWidenedLocalBytes : kMostLocalBytes)) return {};
    choice.local_bytes.resize(std::max<size_t>(choice.local_bytes.size(), local.index + 1));
    choice.local_bytes[local.index] = std::max<int64_t>(choice.local_bytes[local.index], bytes);
    choice.local_trips.resize(choice.local_bytes.size());
    choice.local_trips[local.index] = choice.local_bytes[local.index] / local.factor;
  }
  for (std::string_view calls = variant.calls; !calls.empty();) {
    const std::string symbol(calls.substr(0, calls.find(' ')));
    choice.calls.push_back(cpu::find_vector_function(symbol));
    calls.remove_prefix(symbol.size() + 1);
  }
  // Each part repeats the loads before the loop, so no other part may write what they read.
  if (variant.shared_loop >= 0 && !facts.stmts.at(variant.shared_loop).from_data &&
      std::ranges::none_of(facts.arrays, &analysis::ArrayFacts::aliased) &&
      analysis::independence(facts, *ir::find_stmt(facts.region->body, variant.shared_loop)) ==
          analysis::Verdict::Independent) {
    choice.shared_trips = static_cast<int64_t>(most_trips(facts, variant.shared_loop));
  }
  return choice;
}

// How many statements one run of the block takes at most, judged by trip counts alone.
double most_statements(const Facts& facts, const ir::Block& block) {
  constexpr double kTripsOfWhile = 64;
  double count = 0;
  for (const ir::Stmt& stmt : block) {
    const double trips = stmt.kind == ir::Kind::For
                             ? static_cast<double>(most_trips(facts, stmt.id))
                         : stmt.kind == ir::Kind::Loop ? kTripsOfWhile
                                                       : 1;
    if (!stmt.unlikely) count += 1 + std::min(trips, 1e9) * most_statements(facts, stmt.body);
    count += most_statements(facts, stmt.otherwise);
  }
  return count;
}

// It must not depend on threads or on the variant, or the sum's last bits would.
int64_t sum_chunk(const Facts& facts) {
  constexpr double kLeastStatements = 4096, kMostStatements = 32768;  // In a chunk.
  constexpr int64_t kMostChunks = 1024, kLanes = 32, kFewestChunks = 16, kEnoughChunks = 64;
  const ir::Region& region = *facts.region;
  const auto rounds = [&](const ir::State& state) {
    return state.commutes && region.variables[state.var].type.is_float();
  };
  if (std::ranges::none_of(region.state, rounds)) return 0;
  const double statements = 1 + most_statements(facts, region.loop().body);
  const double wanted = std::clamp(static_cast<double>(facts.trips) / kEnoughChunks,
                                   kLeastStatements / statements, kMostStatements / statements);
  const int64_t chunk = std::max({static_cast<int64_t>(wanted), facts.trips / kMostChunks,
                                  std::clamp<int64_t>(facts.trips / kFewestChunks, 1, kLanes)});
  return chunk < kLanes ? chunk : chunk / kLanes * kLanes;
}

}  // namespace

int32_t usable_instruction_set() {
  const char* setting = getenv("CYOFFLOAD_INSTRUCTION_SET");
  std::string name;
  for (const unsigned char letter : std::string_view(setting ? setting : "")) {
    if (!std::isspace(letter)) name += static_cast<char>(std::tolower(letter));
  }
  if (name.empty()) return processor_instruction_set();
  const auto* found = std::ranges::find(kInstructionSets, name);
  if (found == std::end(kInstructionSets)) {
    throw std::invalid_argument("CYOFFLOAD_INSTRUCTION_SET is '" + std::string(setting) +
                                "'; the choices are baseline, avx2 and avx512");
  }
  return std::min<int32_t>(found - kInstructionSets, processor_instruction_set());
}

CpuPlan plan_for_cpu(const cyoffload_region& module, const Facts& facts, int32_t instruction_set) {
  CpuPlan plan{.copied = find_private_arrays(facts), .sum_chunk = sum_chunk(facts)};
  const ir::StmtId outermost = facts.region->loop().id;
  for (const cyoffload_variant& variant : std::span(module.variants, module.variant_count)) {
    const bool has_best = plan.best.variant != nullptr;
    if (variant.instruction_set > instruction_set || (has_best && variant.widened_loop >= 0)) {
      continue;
    }
    CpuChoice& choice = has_best ? plan.narrow : plan.best;
    choice = try_variant(variant, facts);
    if (choice.variant && (variant.widened_loop != outermost || !choice.calls.empty())) break;
  }
  if (!plan.best.variant) plan.obstacle = "an iteration asks for more memory than there can be";
  return plan;
}

}  // namespace cyoffload::launch
