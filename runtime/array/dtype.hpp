// The type of an array's items.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "ir/type.hpp"

namespace cyoffload::array {

// Those up to F64 are in the order of ir::Scalar. Opaque items can only be copied.
enum class Element : uint8_t {
  Bool,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F32,
  F64,
  C64,
  C128,
  Opaque
};

inline constexpr std::string_view kElementNames[] = {
    "bool",   "int8",   "int16",   "int32",   "int64",     "uint8",      "uint16",
    "uint32", "uint64", "float32", "float64", "complex64", "complex128", "void"};

// NumPy's name.
constexpr std::string_view name_of(Element element) {
  return kElementNames[static_cast<int>(element)];
}

constexpr bool is_complex(Element element) {
  return element == Element::C64 || element == Element::C128;
}

// Of the element, or of each half of a complex one.
constexpr ir::Type part_type(Element element) {
  if (is_complex(element)) return element == Element::C64 ? ir::kF32 : ir::kF64;
  return {static_cast<ir::Scalar>(element)};
}

constexpr Element element_of(ir::Type type) { return static_cast<Element>(type.scalar); }

// An operation does not take such items.
struct WrongType : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

struct DType {
  Element element = Element::F64;
  int64_t itemsize = 8;

  bool operator==(const DType&) const = default;
};

// Not for Opaque.
constexpr DType dtype_of(Element element) {
  return {element, int64_t{part_type(element).bytes()} * (is_complex(element) ? 2 : 1)};
}

}  // namespace cyoffload::array
