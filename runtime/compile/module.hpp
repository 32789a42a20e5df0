// What a build puts into a module's C file, and what `explain` reports.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cyoffload::compile {

// A region as the frontend found it.
struct Source {
  std::string symbol;  // A C identifier, unique in the module.
  std::string file, function;
  int line = 0;
  std::string pin;           // From the file header, or empty.
  std::string ir;            // Empty when the frontend could not lower it.
  std::string reason;        // Then, why not.
  bool own_scratch = false;  // As in `cyoffload_region`.
  // Leave it if typical arguments make it dependent, so that the loops inside it can be tried.
  bool yields = false;
};

struct BuiltRegion {
  // Defines `static int32_t SYMBOL(cyoffload_call* call)`, which needs only `call->arguments` and
  // `call->threads` (negative for none) set, and returns what the module must do. After running the
  // original loop the module calls `SYMBOL_finish(call)`.
  std::string code;
  // Pieces of C that must come before `code`, in this order. A module needs each only once.
  std::vector<std::string> support;
  std::vector<std::string> slots;    // The frontend's names for what goes in `call->arguments`.
  std::vector<std::string> results;  // Those to copy back after a launch.
  std::vector<std::string> devices;  // Of "cpu", "opencl" and "cuda".
  std::string reason;   // Why a device is missing: the cause, then on a second line the way out.
  int reason_line = 0;  // In the source, or 0.
  bool serial = false;  // With no devices: the original loop must run as if without OpenMP.
};

// Never throws: a region that cannot be compiled gets no devices, and a reason.
BuiltRegion build_region(const Source& source);

// `what` is "ir", "cpu", "opencl" or "cuda". Kernels are shown for typical arguments.
std::string show_region(std::string_view ir, std::string_view what);

// What is done to a region that has devices, a line for each thing.
std::vector<std::string> describe_region(std::string_view ir);

}  // namespace cyoffload::compile
