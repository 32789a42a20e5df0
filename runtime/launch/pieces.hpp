// Cuts a launch's iterations into pieces that a device takes one after another.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compile/kernel.hpp"
#include "device/device.hpp"

namespace cyoffload::launch {

class Trials;

// Bytes of a buffer.
struct Portion {
  int64_t offset = 0, bytes = 0;

  int64_t end() const { return offset + bytes; }
};

// One array's footprint in a buffer.
struct Section {
  ir::ArrayId array;
  analysis::Footprint footprint;
  Portion data, marks;
};

// Iterations that one kernel runs. Its buffer is ordered so that one copy each way is enough.
struct Piece {
  int64_t begin = 0, end = 0;
  compile::Shape shape;
  std::vector<Section> sections;
  Portion status, state, scratch;
  Portion marks;     // Of all sections.
  Portion sent;      // It starts the buffer, and ends with the status word.
  Portion received;  // It includes the status word and the state.
  int64_t bytes = 0;

  // The status word and then the state.
  Portion results() const { return {status.offset, state.end() - status.offset}; }
};

// What a plan depends on, besides the facts. The number of threads is not part of it, so that a
// float sum keeps its order.
struct Demand {
  int64_t begin = 0, end = 0;
  int64_t longest_piece = 0;
  int64_t memory = 0;
  std::vector<ir::ArrayId> borrowed;  // These need no section.

  bool operator==(const Demand&) const = default;
};

struct PiecePlan {
  std::vector<Section> shared;  // Read-only; uploaded once, to a buffer of their own.
  int64_t shared_bytes = 0;
  std::vector<Piece> pieces;
  int64_t piece_bytes = 0;  // The largest.
  int in_flight = 1;        // How many pieces may be on the device at once.
  // A whole team copies each piece. Otherwise a piece fits a slot, and one thread does.
  bool staged = false;

  int64_t memory() const { return shared_bytes + in_flight * piece_bytes; }
};

// All that is known of a launch before its arguments.
struct Blueprint {
  const analysis::Facts& facts;
  const analysis::Transfers& transfers;
  const compile::Kernel& kernel;
  const device::Info& device;
  Trials* trials = nullptr;  // If other kernels may run whole launches in its place.

  device::Argument variable(ir::VarId id, const ir::Value* arguments) const {
    const ir::Value value = arguments[facts.slots.of_variable[id]];
    return {.scalar = compile::to_device(facts.region->variables[id].type, value)};
  }
};

// One piece, with sections for these arrays.
Piece lay_out(const Blueprint& blueprint, const std::vector<ir::ArrayId>& arrays, int64_t begin,
              int64_t end);

// Nothing if the memory is too small for any.
std::optional<PiecePlan> plan_pieces(const Blueprint& blueprint, const Demand& demand);

}  // namespace cyoffload::launch
