#include "launch/pipeline.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "cpu/spin.hpp"
#include "launch/state.hpp"
#include "memory/box.hpp"

namespace cyoffload::launch {
namespace {

using analysis::WriteBack;
using memory::Workspace;

constexpr int kSharedLane = Workspace::kLanes - 1;

const Section* find_section(std::span<const Section> sections, ir::ArrayId array) {
  const auto found = std::ranges::find(sections, array, &Section::array);
  return found == sections.end() ? nullptr : &*found;
}

}  // namespace

Pipeline::Pipeline(const Setting& setting, const PiecePlan& plan,
                   const cpu::BlockedSignals& signals)
    : setting_(setting),
      plan_(plan),
      signals_(signals),
      courier_{setting.blueprint, setting.request.arguments, setting.workspace,
               setting.request.team},
      progress_(plan.pieces.size()) {}

void Pipeline::run(DeviceOutcome& outcome) {
  first_ = std::ranges::find(plan_.pieces, outcome.resume, &Piece::begin) - plan_.pieces.begin();
  next_ = good_up_to_ = first_;
  try {
    prepare();
    count(plan_.shared, outcome.traffic);
    const int64_t seats = std::min<int64_t>(plan_.in_flight / 2, plan_.pieces.size() - first_);
    setting_.request.team.run(seats, [this](int seat) { work(seat); });
  } catch (...) {
    setting_.workspace.drain();
    throw;
  }
  if (stopping_) setting_.workspace.drain();
  conclude(outcome);
}

void Pipeline::prepare() {
  std::array<int64_t, Workspace::kLanes> bytes{};
  std::fill_n(bytes.begin() + first_lane(), plan_.in_flight, plan_.piece_bytes);
  bytes[kSharedLane] = plan_.shared_bytes;
  setting_.workspace.reserve(bytes);
  if (!plan_.shared.empty())
    courier_.upload(plan_.shared, setting_.workspace.lane(kSharedLane).buffer());
}

// Each thread starts its next piece before it finishes the one before.
void Pipeline::work(int seat) {
  std::optional<size_t> previous;
  for (int turn = 0; const std::optional<size_t> number = take_piece(); turn ^= 1) {
    start(*number, setting_.workspace.lane(first_lane() + (2 * seat + turn) % plan_.in_flight));
    if (plan_.in_flight == 1) {
      finish(*number);
    } else if (const auto earlier = std::exchange(previous, number)) {
      finish(*earlier);
    }
  }
  if (previous) finish(*previous);
}

// The first piece runs whatever is pending, so that a stream of signals cannot starve the launch.
std::optional<size_t> Pipeline::take_piece() {
  if (stopping_ || next_ >= progress_.size()) return std::nullopt;
  if (next_ > first_ && signals_.interrupted()) return std::nullopt;
  const size_t number = next_++;
  return number < progress_.size() ? std::optional(number) : std::nullopt;
}

void Pipeline::conclude(DeviceOutcome& outcome) {
  for (size_t number = first_; number < progress_.size(); ++number) {
    const Progress& progress = progress_[number];
    const Piece& piece = plan_.pieces[number];
    if (progress.stage == Stage::Unsent) return;
    if (progress.failure) std::rethrow_exception(progress.failure);
    count(piece.sections, outcome.traffic);
    if (progress.stage == Stage::Bad) {
      outcome.stop = Stop::Status;
      outcome.suspect_end = piece.end;
      outcome.reason = kStatusReason;
      return;
    }
    fold_state(*setting_.blueprint.facts.region, progress.state.data(), setting_.request.variables);
    outcome.resume = piece.end;
  }
}

// `step` returns the piece's next stage.
template <class Step>
void Pipeline::advance(Progress& progress, const Step& step) {
  Stage stage = Stage::Bad;
  try {
    stage = step();
  } catch (...) {
    progress.failure = std::current_exception();
  }
  if (stage == Stage::Bad) stopping_ = true;
  progress.stage = stage;
  progress.stage.notify_all();
}

void Pipeline::start(size_t number, memory::Lane& lane) {
  progress_[number].lane = &lane;
  advance(progress_[number], [&] {
    send(plan_.pieces[number], progress_[number]);
    return Stage::Sent;
  });
}

void Pipeline::send(const Piece& piece, Progress& progress) const {
  memory::Lane& lane = *progress.lane;
  device::Queue& queue = lane.queue();
  const device::Buffer& buffer = lane.buffer();
  char* slot = plan_.staged ? nullptr : lane.slot(piece.received.end());
  if (plan_.staged) {
    courier_.upload(piece.sections, buffer);
    queue.fill(buffer, piece.status.offset, piece.status.bytes, 0);
  } else {
    const device::Timed timed(device::Activity::Upload, caller_);
    for (const Section& section : piece.sections) {
      if (!courier_.transfer_of(section).upload) continue;
      const memory::Copy copy = courier_.copy_of(section);
      memory::gather(*copy.box, copy.array, {0, copy.box->bytes()}, slot + copy.offset);
    }
    std::memset(slot + piece.status.offset, 0, piece.status.bytes);
    queue.upload(buffer, 0, slot, piece.sent.bytes);
  }
  if (piece.marks.bytes) queue.fill(buffer, piece.marks.offset, piece.marks.bytes, 0);

  progress.kernel.emplace(device::Activity::Kernel, caller_);
  enqueue(queue, setting_.blueprint, setting_.program, setting_.request.arguments,
          run_of(piece, buffer), [&](ir::ArrayId array) { return locate(array, piece, buffer); });
  if (!plan_.staged) {
    const auto [offset, bytes] = piece.received;
    queue.download(slot + offset, buffer, offset, bytes);
  }
}

void Pipeline::finish(size_t number) {
  for (size_t earlier = good_up_to_; earlier <= number; ++earlier) {
    if (!is_good(earlier)) return;
  }
  good_up_to_ = number + 1;
  if (plan_.staged) return;
  const device::Timed timed(device::Activity::Download, caller_);
  const Piece& piece = plan_.pieces[number];
  const char* slot = progress_[number].lane->slot(piece.received.end());
  for (const Section& section : piece.sections) {
    if (courier_.transfer_of(section).write_back == WriteBack::None) continue;
    const memory::Copy copy = courier_.copy_of(section);
    memory::scatter(*copy.box, copy.array, {0, copy.box->bytes()}, slot + copy.offset,
                    {copy.mark_bytes ? slot + copy.marks_offset : nullptr, copy.mark_bytes});
  }
}

// Whichever thread first needs to know checks the piece, as its owner may be busy copying.
bool Pipeline::is_good(size_t number) {
  Progress& progress = progress_[number];
  for (;;) {
    Stage stage = Stage::Sent;
    if (progress.stage.compare_exchange_strong(stage, Stage::Checking)) {
      advance(progress,
              [&] { return receive(plan_.pieces[number], progress) ? Stage::Good : Stage::Bad; });
    } else if (stage == Stage::Good || stage == Stage::Bad) {
      return stage == Stage::Good;
    } else if (!cpu::spin_until([&] { return progress.stage != stage; })) {
      progress.stage.wait(stage);
    }
  }
}

// Does all that can fail. Returns false if the kernel set its status word.
bool Pipeline::receive(const Piece& piece, Progress& progress) const {
  memory::Lane& lane = *progress.lane;
  lane.queue().wait();
  progress.kernel.reset();
  const Portion portion = piece.results();
  std::vector<char> fetched;
  const char* results;
  if (plan_.staged) {
    fetched.resize(portion.bytes);
    const analysis::Box box{.run = portion.bytes};
    const memory::Copy copy{&box, fetched.data(), portion.offset};
    memory::download(setting_.workspace, setting_.request.team, lane.buffer(), {&copy, 1});
    results = fetched.data();
  } else {
    results = lane.slot(piece.received.end()) + portion.offset;
  }
  int32_t status;
  std::memcpy(&status, results, sizeof status);
  if (status != 0) return false;
  progress.state =
      fold_groups(*setting_.blueprint.facts.region, piece.shape,
                  results + (piece.state.offset - portion.offset), setting_.request.variables);
  if (plan_.staged) courier_.download(piece.sections, lane.buffer());
  return true;
}

// A team that stages uses its own lanes for that.
int Pipeline::first_lane() const { return plan_.staged ? Workspace::kTeamLanes : 0; }

Berth Pipeline::locate(ir::ArrayId array, const Piece& piece, const device::Buffer& buffer) const {
  if (const Section* own = find_section(piece.sections, array)) return berth_of(*own, buffer);
  for (const Borrowed& borrowed : setting_.borrowed) {
    if (borrowed.section.array == array) return berth_of(borrowed.section, *borrowed.buffer);
  }
  return berth_of(*find_section(plan_.shared, array),
                  setting_.workspace.lane(kSharedLane).buffer());
}

void Pipeline::count(std::span<const Section> sections, Traffic& traffic) const {
  for (const Section& section : sections) {
    traffic.add(courier_.transfer_of(section), section.footprint.box.bytes());
  }
}

}  // namespace cyoffload::launch
