#include "launch/fleet_gpus.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cpu/processors.hpp"
#include "device/process.hpp"

namespace cyoffload::launch {
namespace {

constexpr double kRoomToGrow = 4;

// Pinning a team's slots takes tens of milliseconds, which the first launch would otherwise pay.
void pin_slots(DeviceRunner& runner, int64_t bytes) try {
  constexpr int64_t kLeastSlotBytes = 1 << 20;
  const cpu_set_t processors = cpu::allowed_processors();
  const int threads = std::min(CPU_COUNT(&processors), memory::kMaxThreads);
  const device::DriverWork work;
  const int64_t lanes = std::clamp<int64_t>(bytes / kLeastSlotBytes, 1, 2 * threads);
  const int64_t each = std::clamp(bytes / lanes, kLeastSlotBytes, memory::kSlotBytes);
  for (int number = 0; number < lanes; ++number) {
    const DeviceRunner::Turn turn = runner.take_turn();
    turn.workspace.lane(number).queue();
    turn.workspace.lane(number).slot(each);
  }
} catch (const device::Error&) {
  // The build or the launch meets it again, and knows what to do.
}

}  // namespace

schedule::Fit fit_of(const DeviceLaunch& launch, int64_t trips, Lodging lodging) {
  const Traffic traffic = launch.traffic(0, trips, lodging);
  return {static_cast<double>(traffic.to_device), static_cast<double>(traffic.to_host),
          launch.parallelism(trips)};
}

std::optional<std::span<const schedule::Gpu>> FleetGpus::listed() {
  if (!device::drivers_usable()) return std::span<const schedule::Gpu>();
  if (const Fleet::Candidates* candidates = fleet_.candidates_if_known()) return candidates->gpus;
  return std::nullopt;
}

void FleetGpus::list(Pick pick) {
  background_.offer([gpus = *this, pick = std::move(pick)]() mutable {
    std::optional<int> chosen;
    // CUDA need not wait for OpenCL's drivers, which can be slow to answer.
    for (const auto backend : {device::Backend::Cuda, device::Backend::OpenCL}) {
      if (gpus.fleet_.list_candidates(backend).gpus.empty() || chosen) continue;
      if ((chosen = pick(gpus))) gpus.build(*chosen);
    }
  });
}

std::optional<schedule::Standing> FleetGpus::standing(int gpu) {
  Member& candidate = member(gpu);
  if (fleet_.left_to_others(candidate)) return std::nullopt;
  if (candidate.resting()) {
    refusal_ = fmt::format("{} failed earlier.", candidate.info().name);
    return std::nullopt;
  }
  schedule::Standing all{.started = candidate.runner.device().started(),
                         .ready = candidate.has_slots_for(bytes())};
  double cycles = 0, cycles_for_a_thread = 0;
  for (const auto& analysed : launches_) {
    const DeviceLaunch& launch = analysed->on(candidate.runner, lodging_);
    if (const std::string obstacle = launch.obstacle(); !obstacle.empty()) {
      refusal_ = fmt::format("{} cannot run it: {}", candidate.info().name, obstacle);
      return std::nullopt;
    }
    const schedule::Fit fit = fit_of(launch, analysed->facts().trips);
    all.fit.bytes_to_device += fit.bytes_to_device;
    all.fit.bytes_to_host += fit.bytes_to_host;
    all.ready = all.ready && launch.built();
    cycles += analysed->demand().cycles;
    cycles_for_a_thread += analysed->demand().cycles / fit.parallelism;
  }
  all.fit.parallelism = cycles / cycles_for_a_thread;
  return all;
}

bool FleetGpus::fitted(int gpu) {
  return std::ranges::all_of(launches_, [&](const auto& analysed) {
    return analysed->fitted_to(member(gpu).runner, lodging_);
  });
}

void FleetGpus::prepare(int gpu) {
  background_.offer([gpus = *this, gpu]() mutable { gpus.build(gpu); });
}

void FleetGpus::wait(double at_most_seconds) {
  const auto is_ready = [&](Member* member) {
    return member->has_slots_for(bytes()) &&
           std::ranges::all_of(launches_, [&](const auto& analysed) {
             return analysed->ready_on(member->runner, lodging_);
           });
  };
  background_.wait(at_most_seconds, [&] {
    const Fleet::Candidates* candidates = fleet_.candidates_if_known();
    return candidates && std::ranges::any_of(candidates->members, is_ready);
  });
}

void FleetGpus::build(int gpu) {
  Member& chosen = member(gpu);
  if (!chosen.has_slots_for(bytes())) {
    pin_slots(chosen.runner, static_cast<int64_t>(kRoomToGrow * bytes()));
    chosen.note_slots_for(kRoomToGrow * bytes());
  }
  for (const auto& analysed : launches_) {
    chosen.rest_after(analysed->on(chosen.runner, lodging_).build().stop);
  }
}

}  // namespace cyoffload::launch
