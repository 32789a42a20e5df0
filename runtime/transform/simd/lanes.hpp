// The intrinsics of widened code. A null mask stands for every lane; memory is never touched for a
// lane that is masked off.
#pragma once

#include "ir/region.hpp"

namespace cyoffload::transform::lanes {

using ir::Expr;

inline Expr masked(std::string name, ir::Type type, std::vector<Expr> operands, Expr mask) {
  if (mask) operands.push_back(std::move(mask));
  return ir::intrinsic(std::move(name), type, std::move(operands));
}

inline Expr splat(const Expr& scalar, int lanes) {
  return ir::intrinsic("splat", scalar->type.with_lanes(lanes), {scalar});
}

// 0, 1, 2, ...
inline Expr numbers(ir::Type type) { return ir::intrinsic("numbers", type); }

// Bit k says whether lane k is true.
inline Expr bits(Expr mask) { return ir::intrinsic("bits", ir::kU64, {std::move(mask)}); }

inline Expr lowest_bit(Expr bits) {
  return ir::intrinsic("lowest_bit", ir::kI64, {std::move(bits)});
}

// The host's scalar function, called for each lane.
inline Expr host_call(const ir::MathFunction& function, std::vector<Expr> operands) {
  const ir::Type type = operands[0]->type;
  return ir::intrinsic("host_" + std::string(function.name), type, std::move(operands));
}

inline Expr load(ir::Type type, Expr address, Expr stride, Expr mask = nullptr) {
  if (ir::as_integer(stride) == type.bytes()) return masked("load", type, {address}, mask);
  return masked("load_strided", type, {address, stride}, mask);
}

inline Expr gather(ir::Type type, Expr address, Expr offsets, Expr mask = nullptr) {
  return masked("gather", type, {address, offsets}, mask);
}

// Into the second-level cache: into the first, it slows some processors down.
inline Expr prefetch(Expr address) {
  return ir::intrinsic("__builtin_prefetch", ir::kBool,
                       {std::move(address), ir::integer(0, ir::kI32), ir::integer(2, ir::kI32)});
}

// Lanes are stored in order.
inline Expr store(Expr address, Expr stride, Expr value, Expr mask = nullptr) {
  if (ir::as_integer(stride) == value->type.bytes()) {
    return masked("store", ir::kBool, {address, value}, mask);
  }
  return masked("store_strided", ir::kBool, {address, value, stride}, mask);
}

}  // namespace cyoffload::transform::lanes
