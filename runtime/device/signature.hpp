// The parameters of a handwritten kernel, as its compiler tells them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cyoffload::device {

// What a parameter holds or points to. The letters are NumPy's.
enum class Category : char {
  Unknown = '?',  // Also `void`.
  Bool = 'b',
  Signed = 'i',
  Unsigned = 'u',
  Float = 'f',
  Complex = 'c',  // Only of arguments.
  Struct = 'V',
};

struct ItemType {
  Category category = Category::Unknown;
  int64_t bytes = 0;  // Of one lane.
  int lanes = 1;      // With padding, so OpenCL's `float3` has 4.

  bool operator==(const ItemType&) const = default;
};

struct Parameter {
  // A handle is of one of OpenCL's own objects, such as an image.
  enum class Passing { Value, Pointer, ConstPointer, Local, Handle };
  Passing passing = Passing::Value;
  ItemType item;
  std::string name;  // Empty if the compiler does not say.
};

struct Signature {
  std::string symbol;  // The kernel's name in the binary.
  std::vector<Parameter> parameters;
};

// A signature and its binary as one entry of the kernel cache.
struct Described {
  Signature signature;
  std::string binary;
};
std::string pack(const Described& described);
Described unpack(std::string_view entry);

}  // namespace cyoffload::device
