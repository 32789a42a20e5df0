// What a caller passes to a handwritten kernel, and whether it suits the parameters.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "array/view.hpp"
#include "device/signature.hpp"

namespace cyoffload::handwritten {

using array::WrongType;

struct Argument {
  enum class Kind { Value, Memory, Local };

  Kind kind = Kind::Value;
  device::ItemType item;  // Raw bytes are of the category Unknown. For Local, all its bytes.
  // A value, or item 0 of an array that is in ordinary memory: its view then has no storage.
  char* host = nullptr;
  array::View view;
  bool writable = false;
};

// A host array without axes is a value, and so is one that fills a struct or a vector.
std::optional<Argument> as_value(const Argument& argument, const device::Parameter& parameter);

// These throw WrongType, or std::invalid_argument if the type suits but not the value.
void check_array(const Argument& argument, const device::Parameter& parameter);
// Converts a number to the parameter's type, as long as that does not change an integer.
std::string bytes_for(const Argument& argument, const device::Parameter& parameter);
[[noreturn]] void refuse(const Argument& argument, const device::Parameter& parameter);

}  // namespace cyoffload::handwritten
