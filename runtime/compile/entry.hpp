// The C through which a module starts a launch.
#pragma once

#include <string>

#include "compile/module.hpp"
#include "ir/region.hpp"

namespace cyoffload::compile {

// Below this much work, entering the runtime costs more than it can save.
inline constexpr double kTinyCycles = 1500;
inline bool is_tiny(double cycles) { return cycles < kTinyCycles; }

// Adds the region's descriptor and its two functions to `built`, after its CPU code if it has any.
// `region` is null for one that is left to Cython.
void add_entry(BuiltRegion& built, const Source& source, const ir::Region* region,
               bool falls_back_serially);

// What every module needs once, before anything else.
std::string module_prelude();

}  // namespace cyoffload::compile
