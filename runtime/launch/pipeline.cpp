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

device::Argument part(const device::Buffer& buffer, Portion portion) {
  return {&buffer, portion.offset, portion.bytes};
}

// The status word and then the state.
Portion results_of(const Piece& piece) {
  return {piece.status.offset, piece.state.end() - piece.status.offset};
}

}  // namespace

Pipeline::Pipeline(const Setting& setting, const PiecePlan& plan,
                   const cpu::BlockedSignals& signals)
    : setting_(setting), plan_(plan), signals_(signals), progress_(plan.pieces.size()) {}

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
  if (!plan_.shared.empty()) upload(plan_.shared, setting_.workspace.lane(kSharedLane).buffer());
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
    upload(piece.sections, buffer);
    queue.fill(buffer, piece.status.offset, piece.status.bytes, 0);
  } else {
    const device::Timed timed(device::Activity::Upload, caller_);
    for (const Section& section : piece.sections) {
      if (!transfer_of(section).upload) continue;
      const memory::Copy copy = copy_of(section);
      memory::gather(*copy.box, copy.array, {0, copy.box->bytes()}, slot + copy.offset);
    }
    std::memset(slot + piece.status.offset, 0, piece.status.bytes);
    queue.upload(buffer, 0, slot, piece.sent.bytes);
  }
  if (piece.marks.bytes) queue.fill(buffer, piece.marks.offset, piece.marks.bytes, 0);

  std::vector<device::Argument> arguments;
  arguments.reserve(setting_.blueprint.kernel.parameters.size());
  for (const compile::Parameter& parameter : setting_.blueprint.kernel.parameters) {
    arguments.push_back(argument_for(parameter, piece, buffer));
  }
  progress.kernel.emplace(device::Activity::Kernel, caller_);
  queue.launch(setting_.program, piece.shape, arguments);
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
    if (transfer_of(section).write_back == WriteBack::None) continue;
    const memory::Copy copy = copy_of(section);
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
  const Portion portion = results_of(piece);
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
  if (plan_.staged) receive_staged(piece, lane.buffer());
  return true;
}

// Running the piece again would rewrite a plain output with the same values, so that may be left
// half-written. What the piece also reads may not, and goes last.
void Pipeline::receive_staged(const Piece& piece, const device::Buffer& buffer) const {
  std::vector<memory::Copy> outputs, in_place;
  for (const Section& section : piece.sections) {
    const analysis::Transfer& transfer = transfer_of(section);
    if (transfer.write_back == WriteBack::None) continue;
    const bool read = transfer.upload || setting_.blueprint.facts.arrays[section.array].aliased;
    (read ? in_place : outputs).push_back(copy_of(section));
  }
  memory::download(setting_.workspace, setting_.request.team, buffer, outputs);
  memory::download_all_or_nothing(setting_.workspace, setting_.request.team, buffer, in_place);
}

// A team that stages uses its own lanes for that.
int Pipeline::first_lane() const { return plan_.staged ? Workspace::kTeamLanes : 0; }

const analysis::Transfer& Pipeline::transfer_of(const Section& section) const {
  return setting_.blueprint.transfers.arrays[section.array];
}

memory::Copy Pipeline::copy_of(const Section& section) const {
  const analysis::Transfer& transfer = transfer_of(section);
  void* array = setting_.request.arguments[setting_.slots.of_array[section.array]].p;
  return {&section.footprint.box, static_cast<char*>(array), section.data.offset,
          transfer.write_back == WriteBack::Marked ? transfer.mark_bytes : 0, section.marks.offset};
}

void Pipeline::upload(std::span<const Section> sections, const device::Buffer& buffer) const {
  std::vector<memory::Copy> copies;
  for (const Section& section : sections) {
    if (transfer_of(section).upload) copies.push_back(copy_of(section));
  }
  memory::upload(setting_.workspace, setting_.request.team, buffer, copies);
}

std::pair<const Section*, const device::Buffer*> Pipeline::locate(
    ir::ArrayId array, const Piece& piece, const device::Buffer& buffer) const {
  const ir::ArrayId twin = setting_.blueprint.transfers.arrays[array].twin_of;
  if (twin >= 0) return locate(twin, piece, buffer);
  if (const Section* own = find_section(piece.sections, array)) return {own, &buffer};
  for (const Borrowed& borrowed : setting_.borrowed) {
    if (borrowed.section.array == array) return {&borrowed.section, borrowed.buffer.get()};
  }
  return {find_section(plan_.shared, array), &setting_.workspace.lane(kSharedLane).buffer()};
}

device::Argument Pipeline::argument_for(const compile::Parameter& parameter, const Piece& piece,
                                        const device::Buffer& buffer) const {
  const auto section = [&] { return locate(parameter.id, piece, buffer).first; };
  using enum compile::Parameter::Kind;
  switch (parameter.kind) {
    case Variable:
      return setting_.blueprint.variable(parameter.id, setting_.request.arguments);
    case Begin:
      return device::scalar(piece.begin);
    case End:
      return device::scalar(piece.end);
    case Origin:
      return device::scalar(section()->footprint.origin);
    case Stride:
      return device::scalar(section()->footprint.strides[parameter.axis]);
    case Bytes:
      return device::scalar(section()->footprint.box.bytes());
    case Data:
      return part(*locate(parameter.id, piece, buffer).second, section()->data);
    case Marks:
      return part(buffer, section()->marks);
    case Status:
      return part(buffer, piece.status);
    case State:
      return part(buffer, piece.state);
    case Scratch:
      return part(buffer, piece.scratch);
  }
  __builtin_unreachable();
}

void Pipeline::count(std::span<const Section> sections, Traffic& traffic) const {
  for (const Section& section : sections) {
    traffic.add(transfer_of(section), section.footprint.box.bytes());
  }
}

}  // namespace cyoffload::launch
