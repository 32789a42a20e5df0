#include "emit/spellings.hpp"

#include <fmt/format.h>

namespace cyoffload::emit {

using namespace ir;

Spelling Functions::define(const Node& node, std::string_view stem, std::string_view body) const {
  const std::string name =
      fmt::format("cyoffload_{}_{}_{}", stem, node.type.name(), node.operands[0]->type.name());
  std::string parameters;
  std::string arguments;
  for (size_t k = 0; k < node.operands.size(); ++k) {
    const char* comma = k == 0 ? "" : ", ";
    parameters += fmt::format("{}{} {}", comma, name_in(types, node.operands[k]->type), "abc"[k]);
    arguments += fmt::format("{}${}", comma, k);
  }
  return {fmt::format("{}({})", name, arguments),
          {fmt::format("{}{} {}({}) {{ {} }}\n", qualifiers, name_in(types, node.type), name,
                       parameters, body)}};
}

Spelling Functions::extremum(const Node& node) const {
  return define(node, name_of(node.op),
                node.op == Op::Min ? "return b < a ? b : a;" : "return b > a ? b : a;");
}

Spelling Functions::truncation(const Node& node) const {
  // x86-64 converts to a signed 32 or 64 bits, giving the lowest value when that fails.
  const Type through = node.type.bytes() == 8 || node.type == kU32 ? kI64 : kI32;
  const auto converted = [&](std::string_view value) {
    return fmt::format("({0} >= -0x1p{1}f && {0} < 0x1p{1}f ? ({2}){0} : ({2})(({3})1 << {1}))",
                       value, through.bits() - 1, name_in(types, through),
                       name_in(types, through.as_unsigned()));
  };
  const std::string type = name_in(types, node.type);
  std::string body = fmt::format("return ({}){};", type, converted("a"));
  if (node.type == kU64) {
    body = fmt::format("if (a >= 0x1p63f) return ({0}){1} ^ ({0})1 << 63; {2}", type,
                       converted("(a - 0x1p63f)"), body);
  }
  return define(node, "truncate", body);
}

const Dialect& dialect_of(Language language) {
  return language == Language::C        ? c_dialect()
         : language == Language::OpenCL ? opencl_dialect()
                                        : cuda_dialect();
}

}  // namespace cyoffload::emit
