#include "compile/module.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include "compile/cpu_code.hpp"
#include "compile/entry.hpp"
#include "compile/obstacles.hpp"
#include "compile/prepared.hpp"
#include "compile/sample.hpp"
#include "compile/techniques.hpp"
#include "ir/text.hpp"
#include "transform/inspector.hpp"
#include "transform/prepare.hpp"

namespace cyoffload::compile {

using namespace ir;
using analysis::Facts;
using analysis::Verdict;

namespace {

// Whether the original loop may give another answer on several threads than on one.
bool races_under_openmp(const Facts& facts, const Region& as_written, bool own_scratch) {
  bool shares_memory = false;
  for (ArrayId id = 0; id < std::ssize(facts.arrays); ++id) {
    const analysis::Sharing sharing = facts.arrays[id].sharing;
    shares_memory |= sharing == analysis::Sharing::Accumulated ||
                     (sharing == analysis::Sharing::Scratch &&
                      !(own_scratch && is_allocated_scratch(facts.region->arrays[id])));
  }
  const bool orders_state = std::ranges::any_of(facts.region->state, [&](const State& state) {
    const std::string& name = facts.region->variables[state.var].name;
    return !state.commutes ||
           !std::ranges::find(as_written.variables, name, &Variable::name)->reorder;
  });
  return facts.finding.verdict == Verdict::Dependent || facts.finding.shares_update ||
         shares_memory || orders_state;
}

void list_slots(const Region& region, BuiltRegion& built) {
  for (const Variable& var : region.variables) {
    if (var.in) built.slots.push_back(var.name);
    if (var.out) built.results.push_back(var.name);
  }
  for (const Array& array : region.arrays) {
    if (array.on_host()) built.slots.push_back(array.name);
  }
}

BuiltRegion leave_to_cython(const Source& source, const analysis::Finding& why, bool serial) {
  BuiltRegion built{.support = {module_prelude()},
                    .reason = why.reason,
                    .reason_line = why.line,
                    .serial = serial};
  add_entry(built, source, {.symbol = source.symbol, .falls_back_serially = serial});
  return built;
}

void add_cpu_code(BuiltRegion& built, const Facts& facts, const std::string& symbol) {
  const CpuCode cpu = make_cpu_code(facts, symbol);
  built.code += cpu.code;
  built.support.insert(built.support.end(), cpu.support.begin(), cpu.support.end());
}

// Returns its symbol, or nothing if there is none.
std::string add_companion(BuiltRegion& built, const Source& source,
                          const std::optional<Region>& companion, const char* suffix) {
  if (!companion) return "";
  const Region region = transform::finalise(*companion);
  const Descriptor descriptor{.symbol = source.symbol + suffix, .region = &region};
  add_cpu_code(built, analysis::analyse(region), descriptor.symbol);
  add_descriptor(built, source, descriptor);
  return descriptor.symbol;
}

// Numbers show more than symbols do, such as that an index from data stays within what was written.
void sharpen(Facts& facts) {
  const Region& region = *facts.region;
  const bool uses_scratch = std::ranges::any_of(
      region.arrays, [](const Array& array) { return array.dead && array.on_host(); });
  if (facts.finding.verdict != Verdict::Undecided && !uses_scratch) return;
  const Facts sample = sample_launch(region);
  // Once taken, such a loop could fall back only to one thread.
  if (sample.finding.private_in_original) facts.finding = sample.finding;
  if (facts.finding.verdict == Verdict::AtLaunch || sample.finding.verdict != Verdict::Independent)
    return;
  facts.finding = {.verdict = Verdict::AtLaunch};
  for (size_t id = 0; id < facts.arrays.size(); ++id) {
    if (facts.arrays[id].sharing == analysis::Sharing::Conflicting) {
      facts.arrays[id].sharing = sample.arrays[id].sharing;
      facts.arrays[id].combine = sample.arrays[id].combine;
      facts.arrays[id].element = sample.arrays[id].element;
    }
  }
}

Prepared prepare_for_build(const Region& as_written) {
  Prepared prepared = prepare_with_search(as_written);
  sharpen(prepared.facts);
  return prepared;
}

BuiltRegion compile_region(const Source& source) {
  const Region as_written = parse(source.ir);
  const auto [prepared, facts, search] = prepare_for_build(as_written);
  const Region& region = *prepared;
  const Verdict verdict = facts.finding.verdict;
  const bool races = !facts.finding.private_in_original &&
                     (search || races_under_openmp(facts, as_written, source.own_scratch));
  const auto inspector =
      search || verdict == Verdict::Dependent ? std::nullopt : transform::make_inspector(facts);
  if (verdict > Verdict::AtLaunch && !inspector)
    return leave_to_cython(source, facts.finding, races);
  if (source.yields) {
    analysis::Finding typical = sample_launch(region).finding;
    typical.reason.insert(0, "for typical sizes, ");
    if (typical.verdict == Verdict::Dependent) return leave_to_cython(source, typical, races);
  }
  const analysis::Finding obstacle = gpu_obstacle(region);
  BuiltRegion built{.support = {module_prelude()},
                    .devices = {"cpu"},
                    .reason = obstacle.reason,
                    .reason_line = obstacle.line};
  if (obstacle.reason.empty()) built.devices.insert(built.devices.end(), {"opencl", "cuda"});
  list_slots(region, built);
  add_cpu_code(built, facts, source.symbol);
  add_entry(built, source,
            {.symbol = source.symbol,
             .region = &region,
             .falls_back_serially = races,
             .inspector = add_companion(built, source, inspector, "_inspector"),
             .search = add_companion(built, source, search, "_search")});
  return built;
}

}  // namespace

BuiltRegion build_region(const Source& source) {
  if (source.ir.empty()) return leave_to_cython(source, {.reason = source.reason}, false);
  try {
    return compile_region(source);
  } catch (const std::exception& error) {
    return leave_to_cython(
        source, {.reason = std::string("cyoffload cannot compile it: ") + error.what() + "."},
        false);
  }
}

std::string show_region(std::string_view ir, std::string_view what) {
  const Prepared prepared = prepare_for_build(parse(ir));
  if (what == "ir") return to_text(*prepared.region);
  if (what == "opencl" || what == "cuda") {
    const Kernel kernel = sample_kernel(
        *prepared.region, what == "cuda" ? emit::Language::Cuda : emit::Language::OpenCL);
    if (kernel.obstacle.empty()) return kernel.source;
    return "// No kernel for typical arguments: " + kernel.obstacle + "\n";
  }
  if (what != "cpu")
    throw std::invalid_argument("cannot show " + std::string(what) +
                                ": choose ir, cpu, opencl or cuda");
  const CpuCode cpu = make_cpu_code(prepared.facts, "region");
  std::string text;
  for (const std::string& piece : cpu.support) text += piece;
  return text + cpu.code;
}

std::vector<std::string> describe_region(std::string_view ir) {
  const Prepared prepared = prepare_for_build(parse(ir));
  std::vector<std::string> lines = sharing_techniques(prepared.facts);
  std::ranges::move(cpu_techniques(prepared.facts), std::back_inserter(lines));
  if (gpu_obstacle(*prepared.region).reason.empty())
    std::ranges::move(gpu_techniques(*prepared.region), std::back_inserter(lines));
  return lines;
}

}  // namespace cyoffload::compile
