#include "transform/accumulate.hpp"

#include <fmt/format.h>

#include <bit>

#include "ir/walk.hpp"
#include "transform/buffers.hpp"
#include "transform/results.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int64_t kMaxThreadCopy = 256;
constexpr int64_t kMaxGroupCopy = 32 << 10;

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
    ArrayId target = array_;
    Block before;
    Block after;
    if (bytes <= std::min(kMaxGroupCopy, device_.free_group_memory())) {
      device_.wants_few_groups = true;
      target = add_copy(Storage::Group, bytes, target, before, after);
      if (bytes <= kMaxThreadCopy) target = add_copy(Storage::Local, bytes, target, before, after);
    }
    replace_stmts(region_.body, [&](Stmt stmt) -> Block {
      if (stmt.kind != Kind::Update || stmt.place.array != array_) return {std::move(stmt)};
      const Expr value = cast(about_.element, stmt.operands[0]);
      Block block = update(target, byte_offset(region_, stmt.place),
                           stmt.op == Op::Sub ? unary(Op::Neg, value) : value);
      if (target == array_) mark_only_once(block);
      return block;
    });
    append(before, std::move(region_.body));
    append(before, std::move(after));
    region_.body = std::move(before);
  }

 private:
  Block update(ArrayId target, const Expr& offset, const Expr& value) const {
    const std::vector<Expr> at_origin(region_.arrays[target].extents.size(), integer(0));
    Stmt plain = store({target, at_origin, offset}, value);
    plain.kind = Kind::Update;
    plain.op = about_.combine;
    const Storage storage = region_.arrays[target].storage;
    if (storage == Storage::Local) return {plain};
    const std::string name =
        fmt::format("atomic.{}.{}.{}", storage == Storage::Group ? "group" : "global",
                    name_of(about_.combine), about_.element.name());
    Block result{effect(intrinsic(name, kBool, {address(target, offset), value}))};
    append(result, marks_for(device_, plain));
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

  // A copy that starts at the identity, and in the end is added to `parent`.
  ArrayId add_copy(Storage storage, int64_t bytes, ArrayId parent, Block& before, Block& after) {
    const std::string name = region_.arrays[array_].name;
    const ArrayId copy =
        storage == Storage::Group
            ? device_.add_group_array(name, bytes)
            : region_.add_array({.name = name, .storage = storage, .itemsize = bytes});
    const Type type = about_.element;
    const auto each_element = [&](const std::function<Block(const Place&)>& body) {
      const VarId at = region_.add_variable("at", kI64);
      const Block statements = body({copy, {}, region_.read(at)});
      return storage == Storage::Group
                 ? device_.group_loop(at, integer(bytes), type.bytes(), statements)
                 : for_loop(at, integer(0), integer(bytes), integer(type.bytes()), statements);
    };
    before.push_back(
        each_element([&](const Place& place) { return Block{store(place, identity_)}; }));
    after.insert(after.begin(), each_element([&](const Place& place) {
                   const Expr sum = region_.fresh("sum", type);
                   const Expr changed = binary(Op::Ne, bitcast(type.as_unsigned(), sum),
                                               bitcast(type.as_unsigned(), identity_));
                   return Block{load(sum->id, type, place),
                                branch(changed, update(parent, place.offset, sum))};
                 }));
    if (storage == Storage::Group) {
      before.push_back(DeviceRegion::barrier());
      after.insert(after.begin(), DeviceRegion::barrier());
    }
    return copy;
  }

  DeviceRegion& device_;
  Region& region_;
  ArrayId array_;
  const analysis::ArrayFacts& about_;
  Expr identity_;
};

}  // namespace

void share_updates(DeviceRegion& device) {
  for (ArrayId id = 0; id < static_cast<ArrayId>(device.facts.arrays.size()); ++id) {
    if (device.facts.arrays[id].sharing == analysis::Sharing::Accumulated)
      Accumulator(device, id).run();
  }
}

}  // namespace cyoffload::transform
