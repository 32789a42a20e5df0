// Parts that the dialects share.
#pragma once

#include <array>
#include <string_view>

#include "emit/dialect.hpp"

namespace cyoffload::emit {

using TypeNames = std::array<std::string_view, std::size(ir::kScalarNames)>;

inline std::string name_in(const TypeNames& names, ir::Type type) {
  return std::string(names[static_cast<int>(type.scalar)]);
}

// How a language writes a function of its own.
struct Functions {
  const TypeNames& types;
  std::string_view qualifiers;

  // A call to a function that takes the node's operands as a, b and c. Its name is `stem` and the
  // types.
  Spelling define(const ir::Node& node, std::string_view stem, std::string_view body) const;

  // `min` and `max`, which no language has with Cython's treatment of NaN.
  Spelling extremum(const ir::Node& node) const;

  // A conversion from a float to an integer, with x86-64's result for what is out of range.
  Spelling truncation(const ir::Node& node) const;
};

inline constexpr TypeNames kCTypes = {"int",      "int8_t",  "int16_t",  "int32_t",
                                      "int64_t",  "uint8_t", "uint16_t", "uint32_t",
                                      "uint64_t", "float",   "double"};
inline constexpr Functions kCFunctions{kCTypes, "static inline "};

inline bool is_truncation(const ir::Node& node) {
  return node.op == ir::Op::Cast && node.type.is_integer() && node.operands[0]->type.is_float();
}

const Dialect& c_dialect();
const Dialect& opencl_dialect();
const Dialect& cuda_dialect();

}  // namespace cyoffload::emit
