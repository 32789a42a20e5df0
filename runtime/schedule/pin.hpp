// Where the user has asked for launches to run.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace cyoffload::schedule {

struct Pin {
  enum class Kind : uint8_t { Auto, Cpu, OpenCl, Cuda, Off };
  Kind kind = Kind::Auto;
  int index = -1;  // Among the devices of its kind; -1 for the best.

  bool operator==(const Pin&) const = default;
  bool needs_driver() const { return kind == Kind::OpenCl || kind == Kind::Cuda; }
};

// A pin is misspelt, or names a device that does not exist.
struct NoSuchDevice : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// Ignores case and white space.
Pin parse_pin(std::string_view text);

std::string to_text(const Pin& pin);

}  // namespace cyoffload::schedule
