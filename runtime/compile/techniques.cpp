#include "compile/techniques.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "compile/cpu_variants.hpp"
#include "compile/sample.hpp"
#include "ir/walk.hpp"

namespace cyoffload::compile {

using analysis::Sharing;

namespace {

std::string in_words(Mapping mapping) {
  switch (mapping.kind) {
    case Mapping::Kind::Threads:
      return mapping.size == 1 ? "" : fmt::format(", {} iterations to each", mapping.size);
    case Mapping::Kind::Boxes:
    case Mapping::Kind::Tiles:
      return ", tiled through shared memory";
    case Mapping::Kind::Teams:
      return fmt::format(", {} to each row", mapping.size);
  }
  return "";
}

}  // namespace

std::vector<std::string> sharing_techniques(const analysis::Facts& facts) {
  std::vector<std::string> lines;
  for (size_t id = 0; id < facts.arrays.size(); ++id) {
    const ir::Array& array = facts.region->arrays[id];
    if (!array.on_host()) continue;
    if (facts.arrays[id].sharing == Sharing::Scratch) {
      lines.push_back(fmt::format("each thread gets its own copy of `{}`", array.name));
    } else if (facts.arrays[id].sharing == Sharing::Accumulated) {
      lines.push_back(fmt::format("updates of `{}` are combined, and none is lost", array.name));
    }
  }
  if (facts.finding.verdict > analysis::Verdict::AtLaunch)
    lines.emplace_back("each launch first inspects the indexes, to see that iterations keep apart");
  return lines;
}

std::vector<std::string> cpu_techniques(const analysis::Facts& facts) {
  std::set<std::string> instruction_sets;
  int widened_line = 0;
  bool tiled = false;
  for (const CpuVariant& variant : make_cpu_variants(facts)) {
    tiled |= variant.tiled;
    if (variant.instruction_set == CYOFFLOAD_BASELINE) continue;
    instruction_sets.insert(variant.instruction_set == CYOFFLOAD_AVX2 ? "AVX2" : "AVX-512");
    if (const ir::Stmt* loop = ir::find_stmt(facts.region->body, variant.widened_loop))
      widened_line = loop->line;
  }
  std::string line = "CPU: on threads, ";
  line += instruction_sets.empty()
              ? "not vectorised"
              : fmt::format("vectorised for {}", fmt::join(instruction_sets, " and "));
  if (widened_line > 0) line += fmt::format(" along the loop at line {}", widened_line);
  return {line + (tiled ? ", tiled" : "")};
}

std::vector<std::string> gpu_techniques(const ir::Region& region) {
  const Kernel kernel = sample_kernel(region, emit::Language::Cuda);
  if (!kernel.obstacle.empty()) return {"GPU: no kernel for typical arguments: " + kernel.obstacle};
  const auto axes = std::ranges::count_if(
      kernel.axes, [](const Kernel::Axis& axis) { return axis.is_region_loop || axis.trips > 1; });
  return {fmt::format("GPU: a {}-dimensional grid of threads{}", axes, in_words(kernel.mapping))};
}

}  // namespace cyoffload::compile
