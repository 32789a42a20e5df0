// NVIDIA's run-time compiler. It needs neither a driver nor a card.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "device/signature.hpp"

namespace cyoffload::device::cuda {

// The NVRTC libraries to try, the best first. The folders may hold NVIDIA's wheels.
std::vector<std::string> nvrtc_candidates(
    const std::vector<std::filesystem::path>& package_folders);

using Unit = struct UnitTag*;

// The member's name, the library's symbol, and the parameters.
#define CYOFFLOAD_NVRTC_FUNCTIONS(X)                                                       \
  X(version_, nvrtcVersion, int*, int*)                                                    \
  X(architecture_count_, nvrtcGetNumSupportedArchs, int*)                                  \
  X(architectures_, nvrtcGetSupportedArchs, int*)                                          \
  X(create_, nvrtcCreateProgram, Unit*, const char*, const char*, int, const char* const*, \
    const char* const*)                                                                    \
  X(destroy_, nvrtcDestroyProgram, Unit*)                                                  \
  X(compile_, nvrtcCompileProgram, Unit, int, const char* const*)                          \
  X(add_name_, nvrtcAddNameExpression, Unit, const char*)                                  \
  X(mangled_name_, nvrtcGetLoweredName, Unit, const char*, const char**)                   \
  X(log_size_, nvrtcGetProgramLogSize, Unit, size_t*)                                      \
  X(log_, nvrtcGetProgramLog, Unit, char*)                                                 \
  X(binary_size_, nvrtcGetCUBINSize, Unit, size_t*)                                        \
  X(binary_, nvrtcGetCUBIN, Unit, char*)

class Compiler {
 public:
  explicit Compiler(const std::string& library);

  // The first candidate that loads.
  static std::optional<Compiler> find(const std::vector<std::filesystem::path>& package_folders);

  std::pair<int, int> version() const;
  std::vector<int> architectures() const;  // Rising; 90 is sm_90.

  // Gives a CUBIN: an older driver would refuse PTX. Throws an Error that holds the log.
  std::string compile(const Source& source, int architecture) const;
  // The same for a handwritten kernel, whose name may be C++'s, such as `scale<float>`.
  Described describe(const Source& source, int architecture) const;

 private:
  // Replaces each of `names` with its mangled form.
  std::string run(const std::string& text, std::vector<std::string> options,
                  std::span<std::string> names) const;

  std::filesystem::path headers_;  // The toolkit's, if they are installed beside the library.
#define CYOFFLOAD_DECLARE(name, symbol, ...) int (*name)(__VA_ARGS__);
  CYOFFLOAD_NVRTC_FUNCTIONS(CYOFFLOAD_DECLARE)
#undef CYOFFLOAD_DECLARE
};

}  // namespace cyoffload::device::cuda
