#include "launch/pieces.hpp"

#include <algorithm>

#include "ir/rounding.hpp"
#include "memory/workspace.hpp"

namespace cyoffload::launch {
namespace {

using analysis::WriteBack;
using ir::divide_up;
using ir::round_up;
using Arrays = std::vector<ir::ArrayId>;

constexpr int64_t kOneThreadBytes = 1 << 20;  // Up to here, waking threads does not pay.
// A piece costs some 20 us of the driver's time, which threads cannot share.
constexpr int64_t kSmallestStreamed = 1 << 20;
constexpr int64_t kLargestStreamed = memory::kSlotBytes * 15 / 16;
constexpr int kStreamedPieces = 32;  // Aimed at, between those sizes.
constexpr int64_t kStreamedMemory = int64_t{1} << 30;
constexpr int64_t kStagedBytes = 256 << 20;
constexpr int64_t kMostPieces = 1 << 16;
constexpr int kKernelsAtOnce = 4;      // What a GPU can be trusted to run side by side.
constexpr int kThreadsPerUnit = 1024;  // Keep a compute unit busy.
constexpr int64_t kWidestAccess = 16;  // Even an empty portion has this much.

// Lays portions one after another.
class Layout {
 public:
  explicit Layout(int64_t alignment) : alignment_(alignment) {}

  int64_t size() const { return size_; }

  Portion add(int64_t bytes) {
    const Portion portion{size_,
                          std::max<int64_t>(divide_up(bytes, kWidestAccess), 1) * kWidestAccess};
    size_ = round_up(portion.end(), alignment_);
    return portion;
  }

 private:
  int64_t alignment_, size_ = 0;
};

class Planner {
 public:
  Planner(const Blueprint& blueprint, const Demand& demand)
      : blueprint_(blueprint), demand_(demand), trips_(demand.end - demand.begin) {
    whole_.resize(blueprint.transfers.arrays.size());
    for (ir::ArrayId array = 0; array < std::ssize(whole_); ++array) {
      if (!transfer(array).used || std::ranges::count(demand.borrowed, array)) continue;
      used_.push_back(array);
      whole_[array] = footprint(array, demand.begin, demand.end).box.bytes();
    }
    sort_arrays();
  }

  std::optional<PiecePlan> plan() const {
    if (streams()) {
      if (auto plan = streamed()) return plan;
    }
    const int64_t length = staged_length();
    if (length >= trips_) {
      if (auto plan = single()) return plan;
    }
    if (!take_turns_) {
      if (auto plan = staged(length, 2)) return plan;
    }
    return staged(length, 1);
  }

 private:
  const analysis::Transfer& transfer(ir::ArrayId array) const {
    return blueprint_.transfers.arrays[array];
  }
  bool written(ir::ArrayId array) const { return transfer(array).write_back != WriteBack::None; }

  analysis::Footprint footprint(ir::ArrayId array, int64_t begin, int64_t end) const {
    return analysis::footprint(blueprint_.facts, blueprint_.transfers, array, begin, end);
  }

  // Whether short pieces would each need so much of it that it would cross the link many times.
  bool repeats(ir::ArrayId array, int64_t length) const {
    if (!transfer(array).moves) return true;
    const int64_t first = footprint(array, demand_.begin, demand_.begin + length).box.bytes();
    const int64_t last = footprint(array, demand_.end - length, demand_.end).box.bytes();
    return std::max(first, last) > 2 * divide_up(whole_[array], trips_ / length);
  }

  // What pieces have in common is uploaded once if it is only read. If it is written, it travels
  // with every piece, and they take turns: then the host always holds whole pieces' work.
  void sort_arrays() {
    for (ir::ArrayId array : used_) moving_bytes_ += transfer(array).moves ? whole_[array] : 0;
    const int64_t length = streamed_length();
    int64_t shared_bytes = 0;
    for (ir::ArrayId array : used_) {
      const bool common = repeats(array, length), moves = transfer(array).moves;
      if (common && moves) moving_bytes_ -= whole_[array];
      if (common && !written(array) &&
          (!moves || shared_bytes + whole_[array] <= demand_.memory / 2)) {
        shared_.push_back(array);
        shared_bytes += whole_[array];
        continue;
      }
      own_.push_back(array);
      if (common) repeated_bytes_ += whole_[array];
      const bool accumulated =
          blueprint_.facts.arrays[array].sharing == analysis::Sharing::Accumulated;
      take_turns_ = take_turns_ || (written(array) && (common || accumulated));
    }
  }

  // About how many iterations bring that many moving bytes.
  int64_t length_for(int64_t bytes) const {
    if (bytes >= moving_bytes_) return trips_;
    return std::max<int64_t>(analysis::Wide{trips_} * bytes / moving_bytes_, 1);
  }

  // Lets no group of the kernel be partly idle, where the length allows.
  int64_t in_whole_groups(int64_t length) const {
    for (const compile::Kernel::Axis& axis : blueprint_.kernel.axes) {
      if (axis.is_region_loop && length > axis.per_group) length -= length % axis.per_group;
    }
    return length;
  }

  int64_t streamed_length() const {
    return length_for(
        std::clamp(moving_bytes_ / kStreamedPieces, kSmallestStreamed, kLargestStreamed));
  }

  double full_device() const {
    return double{kThreadsPerUnit} * blueprint_.device.target.compute_units;
  }

  // Pieces that fit a slot overlap best, if a few of them keep the device as busy as one launch.
  bool streams() const {
    if (take_turns_ || repeated_bytes_ > 0 || moving_bytes_ <= kOneThreadBytes) return false;
    const compile::Kernel& kernel = blueprint_.kernel;
    return kKernelsAtOnce * kernel.parallelism(streamed_length()) >=
           std::min(full_device(), kernel.parallelism(trips_));
  }

  // Long enough to fill the device several times over, and to outweigh what is sent again.
  int64_t staged_length() const {
    int64_t length = length_for(std::max(kStagedBytes, 8 * repeated_bytes_));
    const double enough = std::min(4 * full_device(), blueprint_.kernel.parallelism(trips_));
    while (length <= trips_ / 2 && blueprint_.kernel.parallelism(length) < enough) length *= 2;
    return std::min(length > trips_ / 2 ? trips_ : length, demand_.longest_piece);
  }

  // Shortens the pieces until each fits, with `in_flight` of them beside the shared arrays.
  std::optional<PiecePlan> cut(int64_t length, int in_flight, int64_t most_copied) const {
    PiecePlan plan{.in_flight = in_flight};
    Layout layout(blueprint_.device.alignment);
    for (ir::ArrayId array : shared_) {
      plan.shared.push_back(
          {array, footprint(array, demand_.begin, demand_.end), layout.add(whole_[array])});
    }
    plan.shared_bytes = layout.size();
    if (plan.shared_bytes > blueprint_.device.max_buffer) return std::nullopt;
    const int64_t room =
        std::min((demand_.memory - plan.shared_bytes) / in_flight, blueprint_.device.max_buffer);
    const int64_t shortest = divide_up(trips_, kMostPieces);
    length = std::max(in_whole_groups(std::min(length, demand_.longest_piece)), shortest);
    for (int64_t begin = demand_.begin; begin < demand_.end;) {
      Piece piece = lay_out(blueprint_, own_, begin, begin + std::min(length, demand_.end - begin));
      if (piece.bytes > room || piece.received.end() > most_copied) {
        if (length == shortest) return std::nullopt;
        length = std::max(in_whole_groups(length * 2 / 3), shortest);
        continue;
      }
      begin = piece.end;
      plan.piece_bytes = std::max(plan.piece_bytes, piece.bytes);
      plan.staged = plan.staged || piece.received.end() > kOneThreadBytes;
      plan.pieces.push_back(std::move(piece));
    }
    return plan;
  }

  std::optional<PiecePlan> streamed() const {
    std::optional<PiecePlan> plan = cut(streamed_length(), 2, memory::kSlotBytes);
    if (!plan) return std::nullopt;
    const int64_t room = std::min(demand_.memory - plan->shared_bytes, kStreamedMemory);
    plan->in_flight = 2 * std::clamp<int64_t>(room / plan->piece_bytes / 2, 1, memory::kMaxThreads);
    plan->staged = false;
    return plan;
  }

  std::optional<PiecePlan> staged(int64_t length, int in_flight) const {
    return cut(length, in_flight, demand_.memory);
  }

  std::optional<PiecePlan> single() const {
    Piece piece = lay_out(blueprint_, used_, demand_.begin, demand_.end);
    if (piece.bytes > std::min(demand_.memory, blueprint_.device.max_buffer)) return std::nullopt;
    PiecePlan plan{.piece_bytes = piece.bytes, .staged = piece.received.end() > kOneThreadBytes};
    plan.pieces.push_back(std::move(piece));
    return plan;
  }

  const Blueprint& blueprint_;
  const Demand& demand_;
  int64_t trips_;
  std::vector<int64_t> whole_;  // By array: the bytes that all the iterations need.
  Arrays used_, shared_, own_;  // The last two divide the first.
  int64_t moving_bytes_ = 0, repeated_bytes_ = 0;
  bool take_turns_ = false;
};

}  // namespace

Piece lay_out(const Blueprint& blueprint, const std::vector<ir::ArrayId>& arrays, int64_t begin,
              int64_t end) {
  const auto& transfers = blueprint.transfers.arrays;
  Piece piece{.begin = begin, .end = end, .shape = blueprint.kernel.shape(begin, end)};
  for (ir::ArrayId array : arrays)
    piece.sections.push_back(
        {array, footprint(blueprint.facts, blueprint.transfers, array, begin, end)});
  Layout layout(blueprint.device.alignment);
  const auto place = [&](bool sent, bool received) {
    for (Section& section : piece.sections) {
      const analysis::Transfer& how = transfers[section.array];
      if (how.upload == sent && (how.write_back != WriteBack::None) == received) {
        section.data = layout.add(section.footprint.box.bytes());
      }
    }
  };
  place(true, false);
  piece.received.offset = layout.size();
  place(true, true);
  piece.status = layout.add(sizeof(int32_t));
  piece.sent = {0, piece.status.end()};
  piece.state = layout.add(piece.shape.group_count() * sizeof(ir::Value) *
                           blueprint.facts.region->state.size());
  piece.marks.offset = layout.size();
  for (Section& section : piece.sections) {
    const analysis::Transfer& how = transfers[section.array];
    if (how.write_back != WriteBack::Marked) continue;
    section.marks = layout.add(divide_up(section.footprint.box.bytes(), how.mark_bytes));
  }
  piece.marks.bytes = layout.size() - piece.marks.offset;
  place(false, true);
  piece.received.bytes = layout.size() - piece.received.offset;
  place(false, false);
  piece.scratch = layout.add(piece.shape.threads() * blueprint.kernel.scratch_bytes);
  piece.bytes = layout.size();
  return piece;
}

std::optional<PiecePlan> plan_pieces(const Blueprint& blueprint, const Demand& demand) {
  return Planner(blueprint, demand).plan();
}

}  // namespace cyoffload::launch
