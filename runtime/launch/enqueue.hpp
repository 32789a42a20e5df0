// Queues a generated kernel, with a value for each of its parameters.
#pragma once

#include <vector>

#include "launch/pieces.hpp"
#include "launch/trials.hpp"

namespace cyoffload::launch {

// Where one array lies on the device.
struct Berth {
  device::Argument data, marks;
  int64_t origin = 0, bytes = 0;
  const int64_t* strides = nullptr;
};

// What one run of a kernel needs besides its variables and arrays.
struct KernelRun {
  int64_t begin = 0, end = 0;
  compile::Shape shape;
  device::Argument status, state, scratch;
};

inline device::Argument part(const device::Buffer& buffer, Portion portion) {
  return {&buffer, portion.offset, portion.bytes};
}

inline Berth berth_of(const Section& section, const device::Buffer& buffer) {
  const analysis::Footprint& footprint = section.footprint;
  return {part(buffer, section.data), part(buffer, section.marks), footprint.origin,
          footprint.box.bytes(), footprint.strides.data()};
}

inline KernelRun run_of(const Piece& piece, const device::Buffer& buffer) {
  return {piece.begin,
          piece.end,
          piece.shape,
          part(buffer, piece.status),
          part(buffer, piece.state),
          part(buffer, piece.scratch)};
}

// `berth(array)` is asked only for arrays that the transfers use.
void enqueue(device::Queue& queue, const Blueprint& blueprint, const device::Program& program,
             const ir::Value* slots, const KernelRun& run, const auto& berth) {
  const auto value_of = [&](const compile::Parameter& parameter) {
    const auto array = [&]() -> Berth {
      const ir::ArrayId twin = blueprint.transfers.arrays[parameter.id].twin_of;
      return berth(twin >= 0 ? twin : parameter.id);
    };
    using enum compile::Parameter::Kind;
    switch (parameter.kind) {
      case Variable:
        return blueprint.variable(parameter.id, slots);
      case Fact:
        return device::scalar(parameter.value);
      case Begin:
        return device::scalar(run.begin);
      case End:
        return device::scalar(run.end);
      case Origin:
        return device::scalar(array().origin);
      case Stride:
        return device::scalar(array().strides[parameter.axis]);
      case Bytes:
        return device::scalar(array().bytes);
      case Data:
        return array().data;
      case Marks:
        return array().marks;
      case Status:
        return run.status;
      case State:
        return run.state;
      case Scratch:
        return run.scratch;
    }
    __builtin_unreachable();
  };
  const auto arguments_for = [&](const compile::Kernel& kernel) {
    std::vector<device::Argument> values;
    values.reserve(kernel.parameters.size());
    for (const compile::Parameter& parameter : kernel.parameters)
      values.push_back(value_of(parameter));
    return values;
  };
  // Pieces overlap one another, so their times say little.
  if (blueprint.trials && run.begin == 0 && run.end == blueprint.facts.trips) {
    blueprint.trials->launch(queue, arguments_for);
  } else {
    queue.launch(program, run.shape, arguments_for(blueprint.kernel));
  }
}

}  // namespace cyoffload::launch
