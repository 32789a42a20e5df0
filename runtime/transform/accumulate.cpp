#include "transform/accumulate.hpp"

#include <fmt/format.h>

#include <bit>

#include "ir/walk.hpp"
#include "transform/buffers.hpp"
#include "transform/results.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int64_t kMaxGroupBytes = 33 << 10;

class Accumulator {
 public:
  Accumulator(DeviceRegion& device, ArrayId array)
      : device_(device),
        region_(device.region),
        array_(array),
        about_(device.facts.arrays[array]),
        identity_(identity_of(about_.combine, about_.element)) {}

  void run() {
    const int64_t needed = device_.buffers[array_].whole.box.bytes();
    const auto bytes = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(needed, 8)));
    const int64_t room = std::min(kMaxGroupBytes, device_.free_group_memory());
    const int64_t threads = device_.threads_per_group();
    // An odd number of copies keeps both a thread's and an element's in different banks.
    copies_ = bytes * (threads | 1) <= room ? threads | 1 : bytes <= room ? 1 : 0;
    if (copies_ > 0) group_ = device_.add_group_array(region_.arrays[array_].name, bytes * copies_);
    replace_stmts(region_.body, [&](Stmt stmt) -> Block {
      if (stmt.kind != Kind::Update || stmt.place.array != array_) return {std::move(stmt)};
      const Expr value = cast(about_.element, stmt.operands[0]);
      return accumulate(byte_offset(region_, stmt.place),
                        stmt.op == Op::Sub ? unary(Op::Neg, value) : value);
    });
    if (copies_ == 0) return;
    device_.wants_few_groups = true;
    Block body{clear_copies(bytes), DeviceRegion::barrier()};
    append(body, std::move(region_.body));
    append(body, {DeviceRegion::barrier(), add_up_copies(bytes)});
    region_.body = std::move(body);
  }

 private:
  Place in_copy(const Expr& offset, const Expr& copy) const {
    return {
        group_, {}, add(mul(offset, integer(copies_)), mul(copy, integer(about_.element.bytes())))};
  }

  Block accumulate(const Expr& offset, const Expr& value) {
    if (copies_ == 0) return update_array(offset, value);
    if (copies_ == 1) return {atomic("group", group_, offset, value)};
    Stmt own = store(in_copy(offset, device_.thread_in_group()), value);
    own.kind = Kind::Update;
    own.op = about_.combine;
    return {own};
  }

  Stmt atomic(const char* space, ArrayId target, const Expr& offset, const Expr& value) const {
    const std::string name =
        fmt::format("atomic.{}.{}.{}", space, name_of(about_.combine), about_.element.name());
    return effect(intrinsic(name, kBool, {address(target, offset), value}));
  }

  Block update_array(const Expr& offset, const Expr& value) {
    const std::vector<Expr> at_origin(region_.arrays[array_].extents.size(), integer(0));
    Block result = marks_for(device_, store({array_, at_origin, offset}, value));
    mark_only_once(result);
    result.insert(result.begin(), atomic("global", array_, offset, value));
    return result;
  }

  // Reading a mark is served from a cache, where writing it again would queue behind other threads.
  // A thread that misses another's mark only writes the same.
  void mark_only_once(Block& block) {
    replace_stmts(block, [&](Stmt mark) -> Block {
      if (mark.kind != Kind::Store) return {std::move(mark)};
      const Expr marked = region_.fresh("marked", kU8);
      return {load(marked->id, kU8, mark.place),
              branch(binary(Op::Eq, marked, integer(0, kU8)), {mark})};
    });
  }

  Stmt clear_copies(int64_t bytes) {
    const Expr at = region_.fresh("at");
    return device_.group_loop(at->id, integer(bytes * copies_), about_.element.bytes(),
                              {store({group_, {}, at}, identity_)});
  }

  Stmt add_up_copies(int64_t bytes) {
    const Type type = about_.element;
    const Expr at = region_.fresh("at");
    const Expr copy = region_.fresh("copy");
    const Expr part = region_.fresh("part", type);
    const Expr sum = region_.fresh("sum", type);
    const Expr changed =
        binary(Op::Ne, bitcast(type.as_unsigned(), sum), bitcast(type.as_unsigned(), identity_));
    return device_.group_loop(at->id, integer(bytes), type.bytes(),
                              {set(sum->id, identity_),
                               for_loop(copy->id, integer(0), integer(copies_), integer(1),
                                        {load(part->id, type, in_copy(at, copy)),
                                         set(sum->id, binary(about_.combine, sum, part))}),
                               branch(changed, update_array(at, sum))});
  }

  DeviceRegion& device_;
  Region& region_;
  ArrayId array_;
  const analysis::ArrayFacts& about_;
  Expr identity_;
  int64_t copies_ = 0;  // In the group's memory: none, one, or at least one for each thread.
  ArrayId group_ = -1;
};

}  // namespace

void share_updates(DeviceRegion& device) {
  for (ArrayId id = 0; id < static_cast<ArrayId>(device.facts.arrays.size()); ++id) {
    if (device.facts.arrays[id].sharing == analysis::Sharing::Accumulated)
      Accumulator(device, id).run();
  }
}

}  // namespace cyoffload::transform
