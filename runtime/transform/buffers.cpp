#include "transform/buffers.hpp"

#include <bit>

#include "analysis/access.hpp"
#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;
using analysis::Sharing;

namespace {

constexpr int64_t kMaxPrivateBytes =
    1024;  // A driver reserves this much for every possible thread.

Expr outside(const Expr& value, const Expr& count) {
  return binary(Op::Ge, cast(kU64, value), cast(kU64, count));
}

class Binder {
 public:
  Binder(DeviceRegion& device, int64_t max_constant_stride)
      : device_(device),
        max_constant_stride_(max_constant_stride),
        region_(device.region),
        facts_(device.facts),
        homes_(facts_.arrays.size()) {}

  void run() {
    for (ArrayId id = 0; id < static_cast<ArrayId>(homes_.size()); ++id) settle(id);
    append(opening_, bind_all({device_.attempt(std::move(region_.body))}, {}));
    region_.body = std::move(opening_);
  }

 private:
  // Where an array that is private to a thread lives.
  struct Home {
    ArrayId array = -1;
    Expr start;                         // In that array.
    int64_t first_byte = 0, bytes = 0;  // What is kept of the original.
    Expr skipped;                       // `first_byte`, for the kernel.
    // A group's threads take turns with words of this size, so that neighbours stay neighbours.
    int64_t word = 0;
  };

  Block bind_all(Block block, const Block& give_up) {
    Block result;
    for (Stmt& stmt : block) {
      if (stmt.kind == Kind::Fail) {
        append(result, give_up);
      } else if (stmt.touches_memory() && stmt.id != kNoStmt) {
        append(result, bind(std::move(stmt), give_up));
      } else if (stmt.touches_memory() && stmt.place.array < std::ssize(homes_)) {
        append(result, bind_copy(std::move(stmt)));
      } else if (DeviceRegion::is_attempt(stmt)) {
        stmt.otherwise.insert(stmt.otherwise.end(),
                              {device_.report_failure(), exit_to(stmt.number)});
        result.push_back(labelled(stmt.number, bind_all(std::move(stmt.body), stmt.otherwise)));
      } else {
        stmt.body = bind_all(std::move(stmt.body), give_up);
        stmt.otherwise = bind_all(std::move(stmt.otherwise), give_up);
        result.push_back(std::move(stmt));
      }
    }
    return result;
  }

  void settle(ArrayId id) {
    const analysis::ArrayFacts& about = facts_.arrays[id];
    if (device_.transfers.arrays[id].used) return describe_buffer(id);
    if (about.sharing == Sharing::Scratch) {
      const auto first = static_cast<int64_t>(analysis::floor_divide(about.touched->low, 8) * 8);
      return give_private_memory(id, first, static_cast<int64_t>(about.touched->high) - first + 1);
    }
    for_each_stmt(facts_.region->body, [&](const Stmt& stmt) {
      if (stmt.kind != Kind::Allocate || stmt.place.array != id) return;
      give_private_memory(id, 0, static_cast<int64_t>(facts_.stmts[stmt.id].trips.high));
    });
  }

  void give_private_memory(ArrayId id, int64_t first_byte, int64_t needed) {
    // Rounded, so that launches of about one size share a kernel.
    const auto bytes = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max<int64_t>(needed, 8)));
    const Expr skipped = first_byte ? device_.pass_fact("skipped", first_byte) : integer(0);
    if (bytes <= kMaxPrivateBytes) {
      const ArrayId own = region_.add_array(
          {.name = region_.arrays[id].name, .storage = Storage::Local, .itemsize = bytes});
      homes_[id] = {own, integer(0), first_byte, bytes, skipped};
      return;
    }
    const Expr group_size = integer(device_.threads_per_group());
    int64_t word = 1;
    for (const analysis::Access& access : facts_.accesses) {
      if (access.array() == id) word = std::max<int64_t>(word, access.bytes());
    }
    const Expr own = add(mul(mul(DeviceRegion::group_number(), group_size), integer(bytes)),
                         mul(device_.thread_in_group(), integer(word)));
    const Expr threads = mul(mul(mul(DeviceRegion::group_count(0), DeviceRegion::group_count(1)),
                                 DeviceRegion::group_count(2)),
                             group_size);
    const Expr start = region_.fresh(region_.arrays[id].name + "_start");
    opening_.push_back(set(start->id, add(mul(threads, integer(device_.scratch_bytes)), own)));
    homes_[id] = {device_.scratch, start, first_byte, bytes, skipped, word};
    device_.scratch_bytes += bytes;
  }

  void describe_buffer(ArrayId id) {
    const std::string name = region_.arrays[id].name;
    DeviceRegion::Buffer& buffer = device_.buffers[id];
    const analysis::Footprint& whole = buffer.whole;
    buffer.origin = device_.add_input(name + "_origin");
    buffer.bytes = device_.add_input(name + "_bytes");
    for (size_t axis = 0; axis < whole.strides.size(); ++axis) {
      buffer.strides.push_back(device_.add_input(name + "_stride"));
      const bool constant =
          whole.fixed[axis] && std::abs(whole.strides[axis]) <= max_constant_stride_;
      region_.arrays[id].strides[axis] =
          constant ? integer(whole.strides[axis]) : region_.read(buffer.strides[axis]);
    }
    if (device_.transfers.arrays[id].write_back == analysis::WriteBack::Marked)
      buffer.marks = device_.add_buffer(name + "_marks");
  }

  bool is_shown_inside(const analysis::Access& access) const {
    // What a check established is lost if the kernel goes on when it fails.
    if (device_.keeps_going && !access.constraints.empty()) return false;
    const ArrayId id = access.array();
    if (facts_.region->arrays[id].storage != Storage::Pointer) return access.in_bounds;
    // A pointer's footprint is made from the ranges of its accesses, unless an inspector cut it
    // down.
    return !facts_.observed.touched.contains(id);
  }

  Expr spread_out(const Expr& offset, const Home& home, int bytes) const {
    if (home.word == 0) return offset;
    const Expr in_word =
        bytes == home.word ? integer(0) : binary(Op::And, offset, integer(home.word - 1));
    return add(mul(sub(offset, in_word), integer(device_.threads_per_group())), in_word);
  }

  Expr leaves_buffer(const Stmt& stmt) const {
    const Expr bytes = region_.read(device_.buffers[stmt.place.array].bytes);
    const Expr room = add(bytes, integer(1 - stmt.element.bytes()));
    return outside(byte_offset(region_, stmt.place), binary(Op::Max, room, integer(0)));
  }

  // Part of a copy to or from the group's memory. It may load more than any iteration needs.
  Block bind_copy(Stmt stmt) const {
    stmt.place.offset =
        add(stmt.place.offset, region_.read(device_.buffers[stmt.place.array].origin));
    if (stmt.kind == Kind::Load) return {branch(negated(leaves_buffer(stmt)), {stmt})};
    Block result{stmt};
    append(result, marks_for(device_, stmt));
    return result;
  }

  Block bind(Stmt stmt, const Block& give_up) {
    const analysis::Access& access = *facts_.access(stmt);
    Place& place = stmt.place;
    if (const ArrayId twin = device_.transfers.arrays[place.array].twin_of; twin >= 0)
      place.array = twin;
    const ArrayId id = place.array;

    Expr strays = boolean(false);
    if (const Home& home = homes_[id]; home.array >= 0) {
      const Expr offset = sub(byte_offset(region_, place), home.skipped);
      const analysis::Range reached = range_of(access.address, facts_.symbols, access.constraints);
      const bool shown =
          !from_data(access.address, facts_.symbols) &&
          reached.within({home.first_byte, home.first_byte + home.bytes - access.bytes()});
      if (!shown)
        strays = outside(offset, integer(std::max<int64_t>(0, home.bytes - access.bytes() + 1)));
      // A scratch view keeps the host's strides, and a misaligned access would end the context.
      if (!is_multiple(access.address, access.bytes())) {
        strays = either(strays, binary(Op::Ne, binary(Op::And, offset, integer(access.bytes() - 1)),
                                       integer(0)));
      }
      place = {home.array, {}, add(home.start, spread_out(offset, home, access.bytes()))};
    } else {
      place.offset = add(place.offset, region_.read(device_.buffers[id].origin));
      const bool shown = is_shown_inside(access);
      if (!shown) strays = leaves_buffer(stmt);
      for (size_t axis = 0;
           !shown && device_.transfers.arrays[id].packed && axis < place.indexes.size(); ++axis) {
        strays = either(strays, outside(place.indexes[axis], region_.arrays[id].extents[axis]));
      }
    }
    Block result{stmt};
    // Accumulated arrays are marked when the sums reach them.
    const bool marks = stmt.writes_memory() && facts_.arrays[id].sharing != Sharing::Accumulated;
    if (marks) append(result, marks_for(device_, stmt));
    if (as_integer(strays) == 0) return result;
    if (device_.keeps_going) return {branch(strays, {device_.report_failure()}, std::move(result))};
    result.insert(result.begin(), guard(strays, give_up));
    return result;
  }

  DeviceRegion& device_;
  int64_t max_constant_stride_;
  Region& region_;
  const analysis::Facts& facts_;
  std::vector<Home> homes_;
  Block opening_;  // Finds each thread's scratch once, and not at every access.
};

}  // namespace

void bind_buffers(DeviceRegion& device, int64_t max_constant_stride) {
  Binder(device, max_constant_stride).run();
}

Block marks_for(const DeviceRegion& device, const Stmt& write) {
  const auto id = static_cast<size_t>(write.place.array);
  if (id >= device.buffers.size() || device.buffers[id].marks < 0) return {};
  const int unit = device.transfers.arrays[id].mark_bytes;
  const Expr first = binary(Op::Shr, byte_offset(device.region, write.place),
                            integer(std::countr_zero<unsigned>(unit)));
  Block stores;
  for (int k = 0; k < write.element.bytes() / unit; ++k) {
    stores.push_back(
        store({device.buffers[id].marks, {}, add(first, integer(k))}, integer(1, kU8)));
  }
  return stores;
}

}  // namespace cyoffload::transform
