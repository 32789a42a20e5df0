// What code made at build time takes for granted, and a launch must show before running it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "analysis/facts.hpp"

namespace cyoffload::analysis {

struct Assumptions {
  std::set<ir::StmtId> never_taken;     // Guards.
  std::set<ir::StmtId> exact;           // No integer operation in these statements wraps.
  std::map<ir::VarId, int64_t> equals;  // `in` variables, such as strides.
  std::set<ir::ArrayId> separate;       // These are Sharing::Separate.
  std::set<ir::ArrayId> scratch;        // These are Sharing::Scratch, from byte 0 on.
  bool unaliased = false;               // No array is `aliased`.
  std::set<std::pair<ir::StmtId, ir::ArrayId>> unconflicted;  // See `conflicts_within`.
  std::set<ir::ArrayId> crosswise;  // If there are any, one is in Fortran order. For speed only.
};

// Modules embed this text.
std::string to_text(const Assumptions& assumptions);
Assumptions parse_assumptions(std::string_view text);

bool hold(const Assumptions& assumptions, const Facts& facts);

}  // namespace cyoffload::analysis
