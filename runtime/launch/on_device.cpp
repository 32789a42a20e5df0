#include "launch/on_device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <mutex>

#include "launch/pipeline.hpp"
#include "launch/programs.hpp"

namespace cyoffload::launch {
namespace {

using device::Fault;

constexpr int64_t kSmallestBorrowed = 64 << 10;  // Less is quicker to copy.
constexpr int kBorrowedAlignment = 16;
constexpr int kMostMemoryRetries = 12;

std::string obstacle_to(const compile::Kernel& kernel, const device::Info& device) {
  if (!kernel.obstacle.empty()) return kernel.obstacle;
  const int64_t most = device.max_argument_bytes / sizeof(ir::Value);
  if (std::ssize(kernel.parameters) <= most) return "";
  return fmt::format("needs {} kernel arguments, and {} takes {}.\nSplit the loop in two.",
                     kernel.parameters.size(), device.name, most);
}

}  // namespace

void record_failure(DeviceOutcome& outcome) {
  try {
    throw;
  } catch (const device::Error& error) {
    outcome.reason = error.what();
    outcome.stop = error.fault == Fault::Build      ? Stop::Build
                   : error.fault == Fault::NoMemory ? Stop::NoMemory
                   : error.fault == Fault::Failed   ? Stop::Failed
                                                    : Stop::Lost;
  } catch (const std::bad_alloc&) {
    outcome.reason = "the host has too little memory for the transfer.";
    outcome.stop = Stop::NoMemory;
  }
}

struct DeviceRunner::Shared {
  Shared(device::Device& device, int64_t memory_cap, TrialSettings trials)
      : device(device),
        trials(std::move(trials)),
        programs(device),
        // The driver, and whatever draws the screen, need some too.
        workspace(device, std::min(memory_cap, device.info().memory / 8 * 7)) {}

  Turn take_turn() {
    return {cpu::BlockedSignals(cpu::BlockedSignals::Interrupts), std::lock_guard(turn), workspace};
  }

  device::Device& device;
  const TrialSettings trials;
  Programs programs;
  std::mutex turn;  // Guards the workspace, and every launch's plan.
  memory::Workspace workspace;
};

DeviceRunner::DeviceRunner(device::Device& device, int64_t memory_cap, TrialSettings trials)
    : shared_(std::make_unique<Shared>(device, memory_cap, std::move(trials))) {}

DeviceRunner::~DeviceRunner() = default;

device::Device& DeviceRunner::device() const { return shared_->device; }

DeviceRunner::Turn DeviceRunner::take_turn() { return shared_->take_turn(); }

std::unique_lock<std::mutex> DeviceRunner::take_brief_turn() {
  device::require_drivers();
  return std::unique_lock(shared_->turn);
}

memory::Workspace& DeviceRunner::workspace() { return shared_->workspace; }

int64_t DeviceRunner::memory_cap_from_environment() {
  const std::string text = device::environment("CYOFFLOAD_DEVICE_MEMORY");
  if (text.empty()) return std::numeric_limits<int64_t>::max();
  double bytes = 0;
  const char* last = text.data() + text.size();
  const std::string_view unit(std::from_chars(text.data(), last, bytes).ptr, last);
  const size_t power = unit.size() == 1 ? std::string_view("KMGTkmgt").find(unit) : unit.npos;
  if (power != unit.npos) bytes = std::ldexp(bytes, 10 * (power % 4 + 1));
  if ((unit.empty() || power != unit.npos) && bytes >= 1 && bytes < 0x1p62) return bytes;
  throw std::invalid_argument(fmt::format(
      "CYOFFLOAD_DEVICE_MEMORY='{}' is not a size. Give bytes, or a number and K, M, G or T.",
      text));
}

struct DeviceLaunch::Prepared {
  // A kernel and its code. Its groups may be smaller than those of the kernel first made.
  struct Built {
    compile::Kernel kernel;
    std::shared_ptr<const device::Program> program;
  };

  Prepared(DeviceRunner::Shared& shared, std::shared_ptr<const analysis::Facts> launch_facts,
           analysis::Transfers planned_transfers)
      : shared(shared),
        info(shared.device.info()),
        facts(std::move(launch_facts)),
        transfers(std::move(planned_transfers)),
        target(shared.programs.target_for(*facts->region)),
        kernel(compile::make_kernel(*facts, transfers, target, wanted)),
        obstacle(obstacle_to(kernel, info)) {}

  // Only a built kernel tells how many threads its registers leave room for.
  Built build_fitting() const {
    compile::Target target = this->target;
    for (Built attempt{kernel};;
         attempt.kernel = compile::make_kernel(*facts, transfers, target, wanted)) {
      const std::string why = obstacle_to(attempt.kernel, info);
      if (!why.empty()) throw device::Error(Fault::Build, why);
      attempt.program = shared.programs.get(source_of(attempt.kernel));
      const int allowed = attempt.program->max_group_size();
      if (attempt.kernel.group_size() <= allowed) return attempt;
      if (allowed >= target.max_group_size || allowed < 1) {
        throw device::Error(Fault::Build, "the kernel's groups are too large for the device.");
      }
      target.max_group_size = allowed;
    }
  }

  void start_trials() {
    const auto make = [this](compile::Mapping mapping) {
      compile::Kernel rival = compile::make_kernel(*facts, transfers, target, {mapping});
      rival.obstacle = obstacle_to(rival, info);
      return rival;
    };
    trials =
        std::make_unique<Trials>(shared.trials, shared.programs, info,
                                 Trials::Entrant{built.kernel, built.program}, make, facts->trips);
  }

  Blueprint blueprint() const { return {*facts, transfers, built.kernel, info, trials.get()}; }

  void build() {
    device::require_drivers();
    if (ready) return;
    try {
      Built fitting = build_fitting();
      const std::lock_guard lock(mutex);
      if (ready) return;
      built = std::move(fitting);
      shared.programs.count(*facts->region, *built.program);
      if (shared.trials.background && !built.kernel.rivals.empty()) start_trials();
      ready = true;
    } catch (const device::Error& error) {
      const std::lock_guard lock(mutex);
      if (error.fault == Fault::Build && !refused) {
        refusal = error.what();
        refused = true;
      }
      throw;
    }
  }

  // A CPU's driver is there to test the copying, so it never borrows.
  std::vector<Borrowed> borrow(const DeviceRequest& request, int64_t begin) const {
    std::vector<Borrowed> borrowed;
    if (!info.shares_host_memory || info.is_cpu) return borrowed;
    std::vector<std::pair<const char*, const char*>> taken;
    for (ir::ArrayId array = 0; array < std::ssize(transfers.arrays); ++array) {
      const analysis::Transfer& transfer = transfers.arrays[array];
      if (!transfer.used || transfer.write_back != analysis::WriteBack::None ||
          facts->arrays[array].aliased) {
        continue;
      }
      auto footprint = analysis::footprint(*facts, transfers, array, begin, request.end);
      const int64_t bytes = footprint.box.bytes();
      const char* first =
          static_cast<const char*>(request.arguments[facts->slots.of_array[array]].p) +
          footprint.box.start;
      const auto overlaps = [&](auto other) {
        return first < other.second && other.first < first + bytes;
      };
      if (bytes != footprint.box.run || bytes < kSmallestBorrowed || bytes > info.max_buffer ||
          reinterpret_cast<uintptr_t>(first) % kBorrowedAlignment != 0 ||
          std::ranges::any_of(taken, overlaps)) {
        continue;
      }
      if (auto buffer = shared.device.borrow(first, bytes)) {
        taken.emplace_back(first, first + bytes);
        borrowed.push_back({{array, std::move(footprint), {0, bytes}}, std::move(buffer)});
      }
    }
    return borrowed;
  }

  // Runs until the end, a signal or a failure. `demand` keeps what it learns about memory.
  void attempt(const DeviceRequest& request, Demand& demand, DeviceOutcome& outcome) {
    const DeviceRunner::Turn turn = shared.take_turn();
    demand.memory = std::min(demand.memory, turn.workspace.room());
    const Blueprint blueprint = this->blueprint();
    for (int retries = 0;; ++retries) {
      try {
        // Borrowing may itself be what the device has no memory for.
        const auto borrowed = retries ? std::vector<Borrowed>() : borrow(request, demand.begin);
        demand.borrowed.clear();
        for (const Borrowed& one : borrowed) demand.borrowed.push_back(one.section.array);
        if (!make_plan(blueprint, demand, outcome.resume)) break;
        const Setting setting{blueprint, *built.program, shared.workspace, request, borrowed};
        Pipeline(setting, *plan, turn.signals).run(outcome);
        return shared.workspace.trim();
      } catch (...) {
        const int64_t freed = shared.workspace.release();
        record_failure(outcome);
        if (outcome.stop != Stop::NoMemory || retries == kMostMemoryRetries) return;
        // What earlier launches left in the pool may have been all that was in the way.
        if (plan && (retries > 0 || freed == 0))
          demand.memory = (plan->shared_bytes + plan->memory()) / 2;
        outcome.stop = Stop::None;
        outcome.reason.clear();
      }
    }
    outcome.stop = Stop::NoMemory;
    outcome.reason =
        fmt::format("{} is out of memory, even for small pieces of the loop.", info.name);
  }

  // After a signal the launch goes on with the same pieces, so that a float sum keeps its order.
  bool make_plan(const Blueprint& blueprint, Demand& demand, int64_t resume) {
    if (!plan || planned != demand) {
      plan = plan_pieces(blueprint, demand);
      planned = demand;
    }
    const bool resumes =
        plan && std::ranges::binary_search(plan->pieces, resume, {}, &Piece::begin);
    if (resumes || demand.begin == resume) return resumes;
    demand.begin = resume;
    return make_plan(blueprint, demand, resume);
  }

  DeviceRunner::Shared& shared;
  const device::Info& info;
  const std::shared_ptr<const analysis::Facts> facts;
  const analysis::Transfers transfers;
  const std::vector<compile::Mapping> wanted =
      compile::Mapping::listed(device::environment("CYOFFLOAD_KERNEL"));
  const compile::Target target;
  const compile::Kernel kernel;
  const std::string obstacle;

  // `built` and `refusal` are written once, before their flags.
  device::ForkSafeMutex mutex;
  std::atomic<bool> ready{false}, refused{false};
  Built built;
  std::unique_ptr<Trials> trials;
  std::string refusal;

  Demand planned;  // The last, which the next launch is likely to repeat.
  std::optional<PiecePlan> plan;
};

DeviceLaunch::DeviceLaunch(DeviceRunner& runner, std::shared_ptr<const analysis::Facts> facts)
    : DeviceLaunch(runner, facts, analysis::plan_transfers(*facts)) {}

DeviceLaunch::DeviceLaunch(DeviceRunner& runner, std::shared_ptr<const analysis::Facts> facts,
                           analysis::Transfers transfers)
    : prepared_(
          std::make_unique<Prepared>(*runner.shared_, std::move(facts), std::move(transfers))) {}

DeviceLaunch::~DeviceLaunch() = default;

std::string DeviceLaunch::obstacle() const {
  return prepared_->refused ? prepared_->refusal : prepared_->obstacle;
}

std::string DeviceLaunch::note() const {
  const compile::Kernel& kernel = prepared_->kernel;
  return !prepared_->wanted.empty()
             ? fmt::format("its kernel is {}. {}", kernel.mapping.name(), kernel.note)
             : kernel.note;
}

bool DeviceLaunch::built() const {
  return prepared_->ready || prepared_->shared.programs.find(source_of(prepared_->kernel));
}

DeviceOutcome DeviceLaunch::build() {
  DeviceOutcome outcome;
  try {
    prepared_->build();
  } catch (...) {
    record_failure(outcome);
  }
  return outcome;
}

Blueprint DeviceLaunch::blueprint() const { return prepared_->blueprint(); }

const device::Program& DeviceLaunch::program() const { return *prepared_->built.program; }

Traffic DeviceLaunch::traffic(int64_t begin, int64_t end, Lodging lodging) const {
  const analysis::Transfers& transfers = prepared_->transfers;
  Traffic traffic;
  if (begin >= end || !transfers.obstacle.empty()) return traffic;
  for (ir::ArrayId array = 0; array < std::ssize(transfers.arrays); ++array) {
    if (!transfers.arrays[array].used || lodging.is_stored(array)) continue;
    traffic.add(transfers.arrays[array],
                analysis::footprint(*prepared_->facts, transfers, array, begin, end).box.bytes());
  }
  return traffic;
}

double DeviceLaunch::parallelism(int64_t iterations) const {
  return prepared_->kernel.parallelism(iterations);
}

DeviceOutcome DeviceLaunch::run(const DeviceRequest& request) {
  if (request.begin >= request.end) return {.resume = request.end};
  DeviceOutcome outcome = build();
  outcome.resume = request.begin;
  Demand demand{request.begin, request.end, std::max<int64_t>(request.longest_piece, 1),
                std::numeric_limits<int64_t>::max()};
  while (outcome.stop == Stop::None && outcome.resume < request.end) {
    prepared_->attempt(request, demand, outcome);
  }
  return outcome;
}

}  // namespace cyoffload::launch
