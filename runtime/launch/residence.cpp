#include "launch/residence.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <utility>

#include "device/process.hpp"
#include "launch/enqueue.hpp"
#include "launch/state.hpp"
#include "memory/box.hpp"
#include "memory/staging.hpp"

namespace cyoffload::launch {
namespace {

using memory::Loan;
using memory::Workspace;

constexpr int kMostQueued =
    1024;  // Drivers keep something for each command until it is waited for.
constexpr size_t kMostMirrors = 256;

// The stream may still be at work in a buffer that an Array has given back.
Loan lend_idle(Workspace& workspace, int64_t bytes) {
  workspace.stream().wait();
  return workspace.lend(bytes);
}

// Written arrays up to this size are always saved before they are overwritten.
constexpr int64_t kMostSavedBytes = 32 << 20;
constexpr int kWriteBackTries = 3;

constexpr int64_t kShortestSparedRun = 4096;  // Skipping less costs more than sending it.

device::Argument all_of(const Loan& loan) { return {loan.buffer.get(), 0, loan.bytes}; }

char* address(uintptr_t number) { return std::bit_cast<char*>(number); }

int64_t offset_of(ir::ArrayId array, const Blueprint& blueprint, const ir::Value* arguments,
                  uintptr_t home) {
  return static_cast<char*>(arguments[blueprint.facts.slots.of_array[array]].p) - address(home);
}

}  // namespace

Residence::Residence(DeviceRunner& runner, memory::Team team, std::vector<Stretch> stretches)
    : runner_(runner), team_(team), stretches_(std::move(stretches)), lane_(runner.device()) {}

Residence::~Residence() {
  if (!device::drivers_usable()) return;
  lane_.drain();
  const DeviceRunner::Turn turn = runner_.take_turn();
  for (auto& [begin, mirror] : mirrors_) {
    for (Loan* loan : {&mirror.data, &mirror.marks}) turn.workspace.take_back(std::move(*loan));
  }
  for (Loan* loan : {&status_, &state_, &scratch_}) turn.workspace.take_back(std::move(*loan));
  turn.workspace.trim();
}

bool Residence::admit(const DeviceLaunch& launch, const ir::Value* arguments) {
  const Blueprint blueprint = launch.blueprint();
  const auto& transfers = blueprint.transfers.arrays;
  std::vector<Stretch> needed(transfers.size());
  for (ir::ArrayId array = 0; array < std::ssize(transfers); ++array) {
    if (!transfers[array].used) continue;
    needed[array] = stretch_of(blueprint.facts, blueprint.transfers, array, arguments);
    join(stretches_, needed[array]);
  }
  for (const auto& [begin, mirror] : mirrors_) {
    if (!std::ranges::count(stretches_, Stretch{begin, begin + mirror.bytes})) return false;
  }
  homes_.resize(transfers.size());
  for (ir::ArrayId array = 0; array < std::ssize(transfers); ++array) {
    const analysis::Transfer& transfer = transfers[array];
    if (!transfer.used) continue;
    const Stretch home = *std::ranges::find_if(
        stretches_, [&](const Stretch& stretch) { return stretch.overlaps(needed[array]); });
    homes_[array] = home.begin;
    Mirror& mirror = mirrors_[home.begin];
    mirror.bytes = home.bytes();
    if (mirror.mark_bytes == 0) mirror.mark_bytes = transfer.mark_bytes;
    // A kernel sizes its private sums by the footprint, and may not be given more.
    const bool summed = blueprint.facts.arrays[array].sharing == analysis::Sharing::Accumulated;
    if (offset_of(array, blueprint, arguments, home.begin) % transfer.alignment != 0 ||
        (transfer.mark_bytes != 0 && transfer.mark_bytes != mirror.mark_bytes) ||
        (summed && home != needed[array])) {
      return false;
    }
  }
  return mirrors_.size() <= kMostMirrors;
}

template <class Step>
DeviceOutcome Residence::attempt(const Step& step) {
  DeviceOutcome outcome;
  try {
    device::require_drivers();
    const DeviceRunner::Turn turn = runner_.take_turn();
    if (!step(turn.workspace, outcome.traffic)) {
      outcome.stop = Stop::Status;
      outcome.reason = kStatusReason;
    }
  } catch (...) {
    record_failure(outcome);
  }
  return outcome;
}

DeviceOutcome Residence::run(const DeviceLaunch& launch, const ir::Value* arguments,
                             std::span<ir::Value> variables, bool checked) {
  return attempt([&](Workspace& workspace, Traffic& traffic) {
    const Blueprint blueprint = launch.blueprint();
    const ir::Region& region = *blueprint.facts.region;
    const compile::Shape shape = blueprint.kernel.shape(0, blueprint.facts.trips);
    const int64_t state_bytes = shape.group_count() * region.state.size() * sizeof(ir::Value);
    furnish(workspace, blueprint, arguments, traffic);
    enlarge(workspace, state_, state_bytes);
    enlarge(workspace, scratch_, shape.threads() * blueprint.kernel.scratch_bytes);

    const KernelRun run{
        0, blueprint.facts.trips, shape, all_of(status_), all_of(state_), all_of(scratch_)};
    if (!kernels_) kernels_.emplace(device::Activity::Kernel);
    enqueue(lane_.queue(), blueprint, launch.program(), arguments, run, [&](ir::ArrayId array) {
      const Mirror& mirror = mirrors_.at(homes_[array]);
      return Berth{all_of(mirror.data), all_of(mirror.marks),
                   offset_of(array, blueprint, arguments, homes_[array]), mirror.bytes,
                   blueprint.facts.arrays[array].strides.data()};
    });
    if (!checked && state_bytes == 0 && ++queued_ < kMostQueued) return true;
    if (!succeeded(workspace)) return false;
    const std::vector<char> states = fetch(state_, state_bytes, workspace);
    fold_state(region, fold_groups(region, shape, states.data(), variables).data(), variables);
    return true;
  });
}

DeviceOutcome Residence::write_back(bool may_spoil) {
  return attempt([&](Workspace& workspace, Traffic& traffic) {
    std::deque<memory::Overwrite> overwrites;
    std::vector<const Mirror*> written;
    int64_t bytes = 0;
    for (const auto& [begin, mirror] : mirrors_) {
      if (!mirror.marks.buffer && mirror.filled.empty()) continue;
      overwrites.emplace_back(
          team_, std::span(address(begin), mirror.bytes),
          memory::Overwrite::Written{mirror.mark_bytes, mirror.marks.buffer.get(), mirror.filled});
      written.push_back(&mirror);
      bytes += mirror.bytes;
    }
    const bool saves = !may_spoil || bytes <= kMostSavedBytes;
    if (saves) std::ranges::for_each(overwrites, &memory::Overwrite::save);
    if (queued_ > 0 && !succeeded(workspace)) return false;
    for (size_t i = 0, failures = 0; i < written.size();) {
      try {
        // The launches can be run again unless what they first read is gone.
        spoiled_ |= !saves && written[i]->uploaded;
        overwrites[i].run(workspace, *written[i]->data.buffer);
        ++i;
      } catch (...) {
        if (saves) std::ranges::for_each(overwrites, &memory::Overwrite::undo);
        if (saves || ++failures == kWriteBackTries) throw;
      }
    }
    spoiled_ = false;
    traffic.to_host += bytes;
    return true;
  });
}

void Residence::furnish(Workspace& workspace, const Blueprint& blueprint,
                        const ir::Value* arguments, Traffic& traffic) {
  const auto lend_zeros = [&](Loan& loan, int64_t bytes) {
    loan = lend_idle(workspace, bytes);
    lane_.queue().fill(*loan.buffer, 0, loan.bytes, 0);
  };
  if (!status_.buffer) lend_zeros(status_, sizeof(int32_t));
  for (ir::ArrayId array = 0; array < std::ssize(homes_); ++array) {
    const analysis::Transfer& transfer = blueprint.transfers.arrays[array];
    if (!transfer.used) continue;
    Mirror& mirror = mirrors_.at(homes_[array]);
    analysis::Box filled = transfer.filled;
    filled.start += offset_of(array, blueprint, arguments, homes_[array]);
    if (transfer.write_back == analysis::WriteBack::All) {
      const auto place = std::ranges::lower_bound(mirror.filled, filled);
      if (place == mirror.filled.end() || *place != filled) mirror.filled.insert(place, filled);
    } else if (transfer.mark_bytes && !mirror.marks.buffer) {
      lend_zeros(mirror.marks, mirror.bytes / mirror.mark_bytes);
    }
    if (mirror.data.buffer) continue;
    mirror.data = lend_idle(workspace, mirror.bytes);
    const bool spares =
        !transfer.upload && filled.run >= std::min(kShortestSparedRun, mirror.bytes);
    traffic.to_device += upload(workspace, homes_[array], spares ? filled : analysis::Box());
  }
}

// Returns how many bytes that took.
int64_t Residence::upload(Workspace& workspace, uintptr_t home, const analysis::Box& spared) {
  Mirror& mirror = mirrors_.at(home);
  std::vector<memory::Span> rest{{0, mirror.bytes}};
  memory::for_each_run(spared, rest.front(), [&](memory::Span run) {
    rest.back().end = run.begin;
    rest.push_back({run.end, mirror.bytes});
  });
  std::erase_if(rest, std::mem_fn(&memory::Span::empty));
  memory::send(workspace, team_, *mirror.data.buffer, address(home), rest);
  workspace.stream().wait();
  mirror.uploaded = !rest.empty();
  return mirror.bytes - spared.bytes();
}

void Residence::enlarge(Workspace& workspace, Loan& loan, int64_t bytes) {
  if (loan.bytes > bytes) return;
  if (loan.buffer) lane_.queue().wait();
  workspace.take_back(std::exchange(loan, {}));
  loan = lend_idle(workspace, bytes);
}

std::vector<char> Residence::fetch(const Loan& loan, int64_t bytes, Workspace& workspace) {
  std::vector<char> fetched(bytes);
  const analysis::Box box{.run = bytes};
  const memory::Copy copy{&box, fetched.data(), 0};
  memory::download(workspace, team_, *loan.buffer, {&copy, 1});
  return fetched;
}

// Waits for all the launches so far.
bool Residence::succeeded(Workspace& workspace) {
  lane_.queue().wait();
  kernels_.reset();
  queued_ = 0;
  return fetch(status_, sizeof(int32_t), workspace) == std::vector<char>(sizeof(int32_t));
}

}  // namespace cyoffload::launch
