#include "transform/device_region.hpp"

#include <algorithm>
#include <bit>

#include "ir/rounding.hpp"
#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

Expr along(const char* name, int axis) {
  return cast(kI64, intrinsic(name + std::to_string(axis), kI32));
}

int64_t state_bytes(const Region& region) { return 8 * std::ssize(region.state); }

}  // namespace

DeviceRegion::DeviceRegion(Region region, const analysis::Facts& facts,
                           const analysis::Facts& planned, const analysis::Transfers& transfers,
                           int max_group_size, int64_t group_memory)
    : region(std::move(region)),
      facts(facts),
      transfers(transfers),
      begin(add_input("begin")),
      end(add_input("end")),
      status(add_buffer("status")),
      state(add_buffer("state")),
      scratch(add_buffer("scratch")),
      buffers(facts.arrays.size()),
      max_group_size(static_cast<int>(std::bit_floor<uint64_t>(std::clamp<int64_t>(
          group_memory / std::max<int64_t>(state_bytes(this->region), 1), 1, max_group_size)))),
      group_memory(group_memory) {
  this->region.loop().operands = {this->region.read(begin), this->region.read(end), integer(1)};
  for (ArrayId id = 0; id < static_cast<ArrayId>(buffers.size()); ++id) {
    if (transfers.arrays[id].used)
      buffers[id].whole = footprint(planned, transfers, id, 0, planned.trips);
  }
}

Stmt DeviceRegion::report_failure() const {
  return store({status, {}, integer(0)}, integer(1, kI32));
}

Stmt DeviceRegion::attempt(Block body, Block afterwards) {
  Stmt stmt = labelled(region.add_label(), std::move(body));
  stmt.unlikely = true;
  stmt.otherwise = std::move(afterwards);
  return stmt;
}

bool DeviceRegion::has_private_memory(const Block& block) const {
  return any_stmt(block, [&](const Stmt& stmt) {
    return stmt.touches_memory() &&
           (!region.arrays[stmt.place.array].on_host() ||
            facts.arrays[stmt.place.array].sharing == analysis::Sharing::Scratch);
  });
}

ArrayId DeviceRegion::add_group_array(std::string name, int64_t bytes) {
  group_memory -= round_up(bytes, 16);
  return region.add_array({.name = std::move(name), .storage = Storage::Group, .itemsize = bytes});
}

int64_t DeviceRegion::free_group_memory() const {
  return group_memory - state_bytes(region) * threads_per_group();
}

VarId DeviceRegion::add_input(std::string name) {
  const VarId id = region.add_variable(std::move(name), kI64);
  region.variables[id].in = true;
  return id;
}

Expr DeviceRegion::pass_fact(std::string name, int64_t value) {
  const VarId id = add_input(std::move(name));
  passed_facts[id] = value;
  return region.read(id);
}

ArrayId DeviceRegion::add_buffer(std::string name) {
  return region.add_array({.name = std::move(name), .storage = Storage::Pointer});
}

Expr DeviceRegion::thread_id(int axis) { return along("thread_id.", axis); }
Expr DeviceRegion::group_id(int axis) { return along("group_id.", axis); }
Expr DeviceRegion::group_count(int axis) { return along("group_count.", axis); }

Expr DeviceRegion::thread_in_group() const {
  Expr number = integer(0);
  for (int axis = 2; axis >= 0; --axis) {
    if (grid[axis].group_size > 1)
      number = add(mul(number, integer(grid[axis].group_size)), thread_id(axis));
  }
  return number;
}

Expr DeviceRegion::group_number() {
  return add(mul(add(mul(group_id(2), group_count(1)), group_id(1)), group_count(0)), group_id(0));
}

int DeviceRegion::threads_per_group() const {
  return grid[0].group_size * grid[1].group_size * grid[2].group_size;
}

Stmt DeviceRegion::barrier() { return effect(intrinsic("barrier", kBool)); }

Stmt DeviceRegion::group_loop(VarId counter, Expr end, int64_t step, Block body) const {
  return for_loop(counter, mul(thread_in_group(), integer(step)), std::move(end),
                  integer(step * threads_per_group()), std::move(body));
}

}  // namespace cyoffload::transform
