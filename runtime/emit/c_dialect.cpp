// Portable scalar C, which is also C++.
#include <fmt/format.h>

#include "emit/spellings.hpp"

namespace cyoffload::emit {

using namespace ir;

namespace {

// Views may be misaligned, and one array may be read as several types.
Spelling type_in_memory(Type type) {
  const std::string name = fmt::format("cyoffload_stored_{}", type.name());
  return {name,
          {fmt::format("#ifdef __GNUC__\ntypedef {0} __attribute__((aligned(1), may_alias)) {1};\n"
                       "#else\ntypedef {0} {1};\n#endif\n",
                       name_in(kCTypes, type), name)}};
}

std::optional<Spelling> operation(const Node& node) {
  switch (node.op) {
    case Op::Min:
    case Op::Max:
      return kCFunctions.extremum(node);
    case Op::Bitcast:
      return kCFunctions.define(
          node, "bits",
          fmt::format("{} b; memcpy(&b, &a, sizeof b); return b;", name_in(kCTypes, node.type)));
    case Op::Popcount:
      return kCFunctions.define(
          node, "popcount",
          fmt::format("uint64_t b = ({})a; b -= b >> 1 & 0x5555555555555555u; "
                      "b = (b & 0x3333333333333333u) + (b >> 2 & 0x3333333333333333u); "
                      "b = (b + (b >> 4)) & 0x0f0f0f0f0f0f0f0fu; "
                      "return ({})((b * 0x0101010101010101u) >> 56);",
                      name_in(kCTypes, node.type.as_unsigned()), name_in(kCTypes, node.type)));
    default:
      return std::nullopt;
  }
}

}  // namespace

const Dialect& c_dialect() {
  static const Dialect dialect{
      .type =
          [](Type type) {
            return Spelling{name_in(kCTypes, type), {}};
          },
      .type_in_memory = type_in_memory,
      .operation = operation,
      .unlikely = {"CYOFFLOAD_UNLIKELY($0)",
                   {"#ifdef __GNUC__\n#define CYOFFLOAD_UNLIKELY(x) __builtin_expect(x, 0)\n"
                    "#else\n#define CYOFFLOAD_UNLIKELY(x) (x)\n#endif\n"}},
  };
  return dialect;
}

}  // namespace cyoffload::emit
