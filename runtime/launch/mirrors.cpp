#include "launch/mirrors.hpp"

#include <algorithm>

#include "analysis/access.hpp"
#include "analysis/reach.hpp"

namespace cyoffload::launch {
namespace {

using namespace analysis;

constexpr int kMostBytesPerUsedByte = 16;

bool is_sparse(const Facts& facts, ir::ArrayId id, const Range& span) {
  Wide bytes = facts.region->arrays[id].itemsize;
  for (const int64_t extent : facts.arrays[id].extents) bytes *= extent;
  return span.high - span.low >= kMostBytesPerUsedByte * bytes;
}

int smallest_write(const Accesses& accesses) {
  int bytes = sizeof(ir::Value);
  for (const Access* access : accesses) {
    if (access->stmt->writes_memory()) bytes = std::min(bytes, access->bytes());
  }
  return bytes;
}

// Has the array lie as it does on the host. False if its elements would then be misaligned.
bool unpack(const Facts& facts, Transfers& transfers, ir::ArrayId id, const Range& span) {
  Transfer& transfer = transfers.arrays[id];
  if (transfer.write_back == WriteBack::All)
    transfer.filled = footprint(facts, transfers, id, 0, facts.trips).box;
  if (transfer.write_back != WriteBack::None)
    transfer.mark_bytes = smallest_write(accesses_of(facts, transfers, id));
  transfer.moves = transfer.packed = false;
  transfer.whole = {span};
  return std::ranges::all_of(facts.arrays[id].strides,
                             [&](int64_t stride) { return stride % transfer.alignment == 0; });
}

// Returns false if the array is better left to travel with each launch, or must.
bool mirror(const Facts& facts, Transfers& transfers, ir::ArrayId id) {
  const Transfer& transfer = transfers.arrays[id];
  const bool is_view = facts.region->arrays[id].storage == ir::Storage::View;
  // Nothing says that there is memory behind what a pointer only might write.
  if (!is_view && !transfer.upload && transfer.write_back != WriteBack::All) return false;
  const Range span = is_view ? span_of(facts, id) : transfer.whole[0];
  if (span.empty() || (is_view && is_sparse(facts, id, span))) return false;
  return unpack(facts, transfers, id, span);
}

// A kernel would stop at such an access, and the storage's contents be lost.
bool surely_strays(const Facts& facts, const Accesses& accesses, const Range& span) {
  return std::ranges::any_of(accesses, [&](const Access* access) {
    return !access->in_bounds && reaches_its_extremes(*access, access->address, facts) &&
           !range_of(access->address, facts.symbols).within(span);
  });
}

// Nothing is written back, so nothing need be marked.
bool store(const Facts& facts, Transfers& transfers, ir::ArrayId id) {
  const Accesses accesses = accesses_of(facts, transfers, id);
  const Range span = reach(facts, {}, accesses, 0, 0, facts.trips);
  if (surely_strays(facts, accesses, span) || !unpack(facts, transfers, id, span)) return false;
  Transfer& transfer = transfers.arrays[id];
  if (transfer.write_back == WriteBack::Marked) transfer.write_back = WriteBack::All;
  return true;
}

}  // namespace

Transfers plan_lodging(const Facts& facts, Lodging lodging) {
  Transfers transfers = plan_transfers(facts);
  for (ir::ArrayId id = 0; id < std::ssize(transfers.arrays) && transfers.obstacle.empty(); ++id) {
    if (!transfers.arrays[id].used || !(lodging.in_scope || lodging.is_stored(id))) continue;
    if (!(lodging.in_scope ? mirror : store)(facts, transfers, id))
      transfers.obstacle = "`" + facts.region->arrays[id].name + "` cannot stay on a device.";
  }
  return transfers;
}

Stretch stretch_of(const Facts& facts, const Transfers& transfers, ir::ArrayId array,
                   const ir::Value* arguments) {
  const Box box = footprint(facts, transfers, array, 0, facts.trips).box;
  const auto data = reinterpret_cast<uintptr_t>(arguments[facts.slots.of_array[array]].p);
  return {data + box.start, data + box.start + box.run};
}

void join(std::vector<Stretch>& stretches, Stretch added) {
  for (const Stretch& other : stretches) {
    if (other.overlaps(added))
      added = {std::min(added.begin, other.begin), std::max(added.end, other.end)};
  }
  std::erase_if(stretches, [&](const Stretch& other) { return other.overlaps(added); });
  stretches.push_back(added);
}

}  // namespace cyoffload::launch
