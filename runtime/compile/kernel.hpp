// From a region and a launch's facts to the source of a GPU kernel.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/footprint.hpp"
#include "compile/mapping.hpp"
#include "emit/language.hpp"

namespace cyoffload::compile {

// What a device can do.
struct Target {
  emit::Language language = emit::Language::Cuda;
  bool doubles = true;
  bool exact_floats = true;  // Keeps `float` denormals, and rounds its division and sqrt correctly.
  bool wide_atomics = true;  // On 64 bits.
  int max_group_size = 1024;  // Lower it and ask again if a built kernel allows fewer threads.
  int64_t group_memory = 48 << 10;
  int compute_units = 1;
  bool teamwork = true;    // Whether its threads gain by working together, as a CPU's do not.
  bool specialise = true;  // On small extents and strides, which makes more kernels to compile.
};

// Between a slot and the 8 bytes in which a kernel takes a variable or gives its state.
ir::Value to_device(ir::Type type, ir::Value value);
ir::Value from_device(ir::Type type, ir::Value value);

// A kernel takes buffers and 8-byte scalars.
struct Parameter {
  enum class Kind {
    Variable,  // Scalar: `in` variable `id`, as the launch gave it.
    Fact,      // Scalar: `value`.
    Begin,     // Scalar: the first iteration to run.
    End,       // Scalar: one past the last.
    Origin,    // Scalar: from array `id`'s footprint.
    Stride,    // Scalar: from array `id`'s footprint, along `axis`.
    Bytes,     // Scalar: the size of array `id`'s footprint.
    Data,      // Buffer: array `id`'s footprint.
    Marks,     // Buffer: array `id`'s marks.
    Status,    // Buffer: 4 bytes, zero before. If it is not zero afterwards, discard everything
               // that the kernel wrote and run these iterations on the CPU.
    State,     // Buffer: receives a slot for each state variable, for one group after another.
    Scratch,   // Buffer: `scratch_bytes` for each thread.
  };
  Kind kind;
  int id = -1;
  int axis = -1;
  int64_t value = 0;
};

struct Shape {
  std::array<int64_t, 3> groups{1, 1, 1};
  std::array<int, 3> group_size{1, 1, 1};
  int rank = 3;  // What OpenCL's `get_work_dim` gives.

  int64_t group_count() const { return groups[0] * groups[1] * groups[2]; }
  int64_t threads() const { return group_count() * group_size[0] * group_size[1] * group_size[2]; }
};

inline constexpr const char* kKernelName = "cyoffload_kernel";

struct Kernel {
  // One axis of the grid.
  struct Axis {
    bool is_region_loop = false;  // It covers Begin to End; any other covers `trips`.
    int64_t trips = 1;
    int group_size = 1;
    int64_t per_group = 1;  // Iterations that a group takes at a time.
  };

  std::string obstacle;   // Why this target cannot run the launch. If set, nothing else is.
  std::string note;       // For the trace: what `fastmath` waived, or empty.
  std::string source;     // Holds no sizes but small ones, so launches share compiled code.
  bool contract = false;  // Whether the device's compiler may fuse multiplications and additions.
  std::vector<Parameter> parameters;
  int64_t scratch_bytes = 0;
  std::array<Axis, 3> axes;
  int64_t max_groups = 0;
  Mapping mapping;
  std::vector<Mapping> rivals;  // Worth a try. None has state or scratch, but some may not fit.

  int group_size() const { return axes[0].group_size * axes[1].group_size * axes[2].group_size; }
  // Fewer iterations may get more groups, so a piece of a launch says how many it has room for.
  Shape shape(int64_t begin, int64_t end, int64_t room = INT64_MAX) const;
  bool has_status() const;

  // How many threads could be kept busy by that many iterations.
  double parallelism(int64_t iterations) const;
};

// `planned` are a launch's facts, and found its iterations independent. Takes up to a millisecond.
// The first of the `wanted` mappings that fits is used, if any does.
Kernel make_kernel(const analysis::Facts& planned, const analysis::Transfers& transfers,
                   const Target& target, const std::vector<Mapping>& wanted = {});

}  // namespace cyoffload::compile
