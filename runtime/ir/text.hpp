// The text form of the IR, described in docs/ir.md.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "ir/region.hpp"

namespace cyoffload::ir {

inline constexpr int kVersion = 1;

// The text is malformed, ill-typed, past a limit, or from a newer version.
// The message has no final full stop. A second line is the way out.
struct InvalidRegion : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Parses and verifies.
Region parse(std::string_view text);

std::string to_text(const Region& region);
std::string to_text(const Region& region, const Block& block);

}  // namespace cyoffload::ir
