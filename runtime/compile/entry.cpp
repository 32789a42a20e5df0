#include "compile/entry.hpp"

#include <fmt/format.h>

#include "analysis/work.hpp"
#include "compile/embedded.hpp"
#include "emit/printer.hpp"
#include "ir/text.hpp"

namespace cyoffload::compile {

using namespace ir;

namespace {

// Escapes all that a compiler could read as anything but text, trigraphs included.
std::string c_string(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char letter : text) {
    if (letter == '\n') {
      literal += "\\n\"\n    \"";
    } else if (letter < ' ' || letter > '~' || letter == '"' || letter == '\\' || letter == '?') {
      literal += fmt::format("\\{:03o}", letter);
    } else {
      literal += static_cast<char>(letter);
    }
  }
  return literal + "\"";
}

std::string c_string_or_null(std::string_view text) { return text.empty() ? "0" : c_string(text); }

std::string fallback_of(const Descriptor& descriptor) {
  return descriptor.falls_back_serially ? "CYOFFLOAD_SERIAL" : "CYOFFLOAD_STOCK";
}

// C for what the module may answer by itself: the serial loop for a tiny call, else -1.
std::string tiny_test(const Descriptor& descriptor, BuiltRegion& built) {
  const Region& region = *descriptor.region;
  const analysis::Work work = analysis::estimate_work(region);
  const Region::Slots slots = region.slots();
  const Expr cycles = rewrite(work.cycles, [&](const Expr& node) {
    if (node->op != Op::Variable) return node;
    const bool is_float = node->type.is_float();
    const std::string slot =
        fmt::format("call->arguments[{}].{}", slots.of_variable[node->id], is_float ? 'f' : 'i');
    return cast(node->type, intrinsic(slot, is_float ? kF64 : kI64));
  });
  emit::Printer printer(region, emit::dialect_of(emit::Language::C));
  const std::string test = fmt::format(
      "{}(&{}_region, {})", work.depends_on_data ? "cyoffload_has_pass" : "cyoffload_is_tiny",
      descriptor.symbol, printer.expression(cycles));
  built.support.insert(built.support.end(), printer.definitions().begin(),
                       printer.definitions().end());
  return test + " ? CYOFFLOAD_SERIAL : -1";
}

}  // namespace

std::string module_prelude() { return std::string(kInterfaceText) + kPreludeText; }

void add_descriptor(BuiltRegion& built, const Source& source, const Descriptor& descriptor) {
  const Region* region = descriptor.region;
  const std::string code =
      region == nullptr
          ? "0, 0, 0"
          : fmt::format("sizeof {0}_variants / sizeof *{0}_variants, {0}_variants,\n    {1}",
                        descriptor.symbol, c_string(to_text(*region)));
  const auto companion = [](const std::string& symbol) {
    return symbol.empty() ? "0" : "&" + symbol + "_region";
  };
  built.code += fmt::format(
      "static cyoffload_region {}_region = {{\n    sizeof(cyoffload_region), {}, {}, {}, {},\n    "
      "{},\n    {}, {}, 0, {}, {}, {}, 0, 0, {:d}}};\n",
      descriptor.symbol, source.line, c_string(source.file), c_string(source.function),
      c_string_or_null(source.pin), c_string_or_null(region == nullptr ? built.reason : ""),
      fallback_of(descriptor), code, companion(descriptor.inspector), companion(descriptor.search),
      kTinyCycles, source.own_scratch);
}

void add_entry(BuiltRegion& built, const Source& source, const Descriptor& descriptor) {
  add_descriptor(built, source, descriptor);
  const std::string unwatched = !source.pin.empty()            ? "-1"
                                : descriptor.region == nullptr ? fallback_of(descriptor)
                                                               : tiny_test(descriptor, built);
  built.code += fmt::format(R"(
static inline int32_t {0}(cyoffload_call* call) {{
  return cyoffload_enter(&{0}_region, call, {1});
}}

static inline void {0}_finish(cyoffload_call* call) {{
  if (call->ticket) cyoffload_runtime->finish(&{0}_region, call);
}}
)",
                            descriptor.symbol, unwatched);
}

}  // namespace cyoffload::compile
