#include "compile/cpu_code.hpp"

#include <fmt/format.h>

#include "analysis/assumptions.hpp"
#include "compile/cpu_function.hpp"

namespace cyoffload::compile {

CpuCode make_cpu_code(const analysis::Facts& facts, const std::string& symbol) {
  const CpuFunction function =
      print_function(bind_to_task(*facts.region), emit::dialect_of(emit::Language::C));
  CpuCode code;
  code.support = {
      "#include <math.h>\n#include <string.h>\n"
      "#define CYOFFLOAD_FAIL(code, at) (task->error = (code), task->stopped_at = (at))\n"};
  code.support.insert(code.support.end(), function.definitions.begin(), function.definitions.end());
  code.code = fmt::format("static void {}_plain(cyoffload_task* task) {}", symbol, function.body);
  std::string locals;
  for (const cyoffload_local& local : function.locals) {
    locals += fmt::format("{{{}, {}, {}}}, ", local.index, local.statement, local.factor);
  }
  if (!locals.empty()) {
    code.code +=
        fmt::format("static const cyoffload_local {}_locals[] = {{{}}};\n", symbol, locals);
  }
  code.code += fmt::format(
      "static const cyoffload_variant {0}_variants[] = {{\n"
      "  {{{0}_plain, CYOFFLOAD_BASELINE, \"{1}\", \"\", {2}, {3}, -1, -1, 0, 1, 1}}}};\n",
      symbol, to_text(analysis::Assumptions{}), locals.empty() ? "0" : symbol + "_locals",
      function.locals.size());
  return code;
}

}  // namespace cyoffload::compile
