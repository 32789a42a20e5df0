// The CPU code that a build puts into a module.
#pragma once

#include <string>
#include <vector>

#include "analysis/facts.hpp"

namespace cyoffload::compile {

struct CpuCode {
  // Defines `static const cyoffload_variant SYMBOL_variants[]` and the functions in it.
  std::string code;
  // Pieces of C that must come before `code`, in this order. A module needs each only once.
  std::vector<std::string> support;
};

// `facts` are those of a prepared region, at build time.
CpuCode make_cpu_code(const analysis::Facts& facts, const std::string& symbol);

}  // namespace cyoffload::compile
