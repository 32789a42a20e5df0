// The C through which a module starts a launch.
#pragma once

#include <string>

#include "compile/module.hpp"
#include "ir/region.hpp"

namespace cyoffload::compile {

// Below this much work, entering the runtime costs more than it can save. It may raise a region's
// own limit.
inline constexpr double kTinyCycles = 1500;

// One of the arrays that `own_scratch` is about.
inline bool is_allocated_scratch(const ir::Array& array) {
  return array.dead && array.storage == ir::Storage::Pointer;
}

struct Descriptor {
  std::string symbol;
  const ir::Region* region =
      nullptr;  // Null if it is left to Cython; else its CPU code comes first.
  bool falls_back_serially = false;
  std::string inspector, search;  // The symbols of its companions, or empty.
};

// Defines `static cyoffload_region SYMBOL_region`.
void add_descriptor(BuiltRegion& built, const Source& source, const Descriptor& descriptor);

// Defines the descriptor, and the two functions that the module calls.
void add_entry(BuiltRegion& built, const Source& source, const Descriptor& descriptor);

// What every module needs once, before anything else.
std::string module_prelude();

}  // namespace cyoffload::compile
