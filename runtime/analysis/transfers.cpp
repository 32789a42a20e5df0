// Decides how each array travels to a device and back.
#include <algorithm>

#include "analysis/access.hpp"
#include "analysis/reach.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

class Planner {
 public:
  explicit Planner(const Facts& facts) : facts_(facts), region_(*facts.region) {}

  Transfers plan() {
    transfers_.arrays.resize(region_.arrays.size());
    const auto count = static_cast<ArrayId>(region_.arrays.size());
    for (ArrayId id = 0; id < count; ++id) find_twin(id);
    for (ArrayId id = 0; id < count; ++id) {
      if (travels(id) && transfers_.arrays[id].twin_of < 0) plan_array(id);
    }
    return std::move(transfers_);
  }

 private:
  bool travels(ArrayId id) const {
    const Sharing sharing = facts_.arrays[id].sharing;
    return region_.arrays[id].on_host() && sharing != Sharing::Unused &&
           sharing != Sharing::Scratch;
  }

  void refuse(ArrayId id, std::string_view why) {
    transfers_.obstacle = "`" + region_.arrays[id].name + "` " + std::string(why);
  }

  bool same_view(ArrayId a, ArrayId b) const {
    const ArrayFacts& first = facts_.arrays[a];
    const ArrayFacts& second = facts_.arrays[b];
    return first.data == second.data && first.extents == second.extents &&
           first.strides == second.strides &&
           region_.arrays[a].itemsize == region_.arrays[b].itemsize;
  }

  void find_twin(ArrayId id) {
    for (const ArrayId other : facts_.arrays[id].aliases) {
      if (!same_view(id, other))
        refuse(id, "overlaps `" + region_.arrays[other].name + "` with another layout.");
    }
    for (ArrayId other = id - 1; other >= 0 && facts_.arrays[id].aliased; --other) {
      if (facts_.arrays[other].aliased && same_view(id, other))
        transfers_.arrays[id].twin_of = other;
    }
  }

  // Packing a broadcast view would spell out every repetition.
  bool repeats(ArrayId id) const {
    Wide bytes = region_.arrays[id].itemsize;
    for (const int64_t extent : facts_.arrays[id].extents) bytes *= extent;
    const Range span = span_of(facts_, id);
    return 2 * (span.high - span.low + 1) <= bytes;
  }

  void plan_array(ArrayId id) {
    Transfer& transfer = transfers_.arrays[id];
    const ArrayFacts& about = facts_.arrays[id];
    const Accesses accesses = accesses_of(facts_, transfers_, id);
    const auto any = [&](auto test) { return std::ranges::any_of(accesses, test); };
    const bool written = any([](const Access* access) { return access->stmt->writes_memory(); });
    transfer.used = true;
    transfer.upload = any([](const Access* access) { return access->stmt->reads_memory(); });
    transfer.packed = region_.arrays[id].rank() > 0 &&
                      (about.injective || !(written || repeats(id))) &&
                      !any([](const Access* access) { return !access->by_index; });
    if (!about.touched) return refuse(id, "is a pointer, and what it reaches depends on the data.");
    check_alignment(id, accesses);
    if (written) plan_write_back(id, accesses);
    const int axes = transfer.packed ? region_.arrays[id].rank() : 1;
    for (int axis = 0; axis < axes; ++axis) {
      transfer.whole.push_back(reach(facts_, transfer, accesses, axis, 0, facts_.trips));
    }
    if (transfer.upload && region_.arrays[id].storage == Storage::Pointer)
      check_readable(id, accesses);
    // Pieces that each added to their own copy would overwrite one another's sums.
    if (about.sharing != Sharing::Accumulated) find_moving_axis(transfer, accesses);
  }

  void check_alignment(ArrayId id, const Accesses& accesses) {
    Transfer& transfer = transfers_.arrays[id];
    for (const Access* access : accesses) {
      const int bytes = access->bytes();
      transfer.alignment = std::max(transfer.alignment, bytes);
      const bool aligned = transfer.packed ? is_multiple(access->offset, bytes) &&
                                                 region_.arrays[id].itemsize % bytes == 0
                                           : is_multiple(access->address, bytes);
      if (!aligned) refuse(id, "has members that are not aligned.");
    }
  }

  void plan_write_back(ArrayId id, const Accesses& accesses) {
    Transfer& transfer = transfers_.arrays[id];
    const Coverage coverage = facts_.arrays[id].aliased ? Coverage{} : coverage_of(facts_, id);
    transfer.upload &= !coverage.writes_before_reading;
    if (coverage.whole && fills_a_box(id, *coverage.whole)) {
      transfer.write_back = WriteBack::All;
      transfer.written = coverage.whole;
      return;
    }
    transfer.write_back = WriteBack::Marked;
    transfer.mark_bytes = transfer.alignment;
    for (const Access* access : accesses) {
      if (access->stmt->writes_memory())
        transfer.mark_bytes = std::min(transfer.mark_bytes, access->bytes());
    }
  }

  // Whether consecutive iterations' sections lie side by side, inside the array.
  bool fills_a_box(ArrayId id, const Section& section) const {
    const Transfer& transfer = transfers_.arrays[id];
    const Array& array = region_.arrays[id];
    if (section.size() != (transfer.packed ? array.rank() + 1U : 1U)) return false;
    const Interval& bytes = section.back();
    if (transfer.packed ? bytes != Interval{{0, {}}, {array.itemsize - 1, {}}}
                        : !is_multiple(bytes.first, transfer.alignment)) {
      return false;
    }
    int moving = 0;
    for (const Interval& interval : section) {
      const Affine width = interval.last - interval.first + 1;
      const Wide step = interval.first.factor_of(facts_.counter());
      if (!width.is_constant() || (step != 0 && width.constant != absolute(step))) return false;
      moving += step != 0 ? 1 : 0;
    }
    return moving == 1 && (array.storage == Storage::Pointer || stays_inside(id, section));
  }

  bool stays_inside(ArrayId id, const Section& section) const {
    const bool packed = transfers_.arrays[id].packed;
    for (size_t axis = 0; axis + (packed ? 1 : 0) < section.size(); ++axis) {
      const Range allowed =
          packed ? Range{0, facts_.arrays[id].extents[axis] - 1} : span_of(facts_, id);
      const Range reached = hull(range_of(section[axis].first, facts_.symbols),
                                 range_of(section[axis].last, facts_.symbols));
      if (!reached.within(allowed)) return false;
    }
    return true;
  }

  // Nothing says how much memory is behind a pointer, except what the loop is sure to touch.
  void check_readable(ArrayId id, const Accesses& accesses) {
    const Transfer& transfer = transfers_.arrays[id];
    Range sure{0, -1};
    for (const Access* access : accesses) {
      if (reaches_its_extremes(*access, access->address, facts_))
        sure = hull(sure, bytes_of(*access, facts_));
    }
    if (!transfer.written && !facts_.observed.touched.contains(id) &&
        !transfer.whole[0].within(sure)) {
      refuse(id, "is a pointer, and how far the loop reads it depends on a condition.");
    }
  }

  // Pieces are worth cutting along an axis on which one iteration takes a small share.
  void find_moving_axis(Transfer& transfer, const Accesses& accesses) const {
    const auto share_of = [&](int axis, int64_t iteration) {
      const auto length = [](const Range& range) {
        return static_cast<double>(range.high - range.low + 1);
      };
      return length(reach(facts_, transfer, accesses, axis, iteration, iteration + 1)) /
             std::max(1.0, length(transfer.whole[axis]));
    };
    const auto axes = static_cast<int>(transfer.whole.size());
    double smallest = transfer.written ? 2 : facts_.trips < 8 ? 0.6 : 0.3;
    for (int axis = 0; axis < axes; ++axis) {
      const double share = share_of(axis, facts_.trips / 2);
      if (share >= smallest) continue;
      smallest = share;
      transfer.moving_axis = axis;
    }
    transfer.moves = transfer.moving_axis >= 0;
    for (int axis = 0; axis < axes && transfer.moves && !transfer.written; ++axis) {
      if (axis != transfer.moving_axis &&
          std::min(share_of(axis, 0), share_of(axis, facts_.trips - 1)) < 0.3)
        transfer.tapering_axis = axis;
    }
  }

  const Facts& facts_;
  const Region& region_;
  Transfers transfers_;
};

}  // namespace

Transfers plan_transfers(const Facts& facts) { return Planner(facts).plan(); }

}  // namespace cyoffload::analysis
