// Makes the region that finds, from a launch's data, what its iterations will touch.
// docs/ir.md gives the names below their meaning.
#pragma once

#include <optional>
#include <string>

#include "analysis/facts.hpp"

namespace cyoffload::transform {

enum class Pass { Survey, Claim, Verify };

inline const std::string kPass = "@pass", kClash = "@clash";
inline const std::string kLow = "@low", kHigh = "@high", kRising = "@rising", kOwners = "@owners",
                         kShift = "@shift";

// `facts` are a prepared region's, at build time. Nothing, if no array needs one or none can be
// made.
std::optional<ir::Region> make_inspector(const analysis::Facts& facts);

}  // namespace cyoffload::transform
