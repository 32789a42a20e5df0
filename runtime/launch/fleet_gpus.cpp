#include "launch/fleet_gpus.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cyoffload::launch {

schedule::Fit fit_of(const DeviceLaunch& launch, int64_t trips) {
  const Traffic traffic = launch.traffic(0, trips);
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
  if (candidate.resting()) {
    refusal_ = fmt::format("{} failed earlier.", candidate.info().name);
    return std::nullopt;
  }
  const DeviceLaunch& launch = analysed_->on(candidate.runner);
  if (const std::string obstacle = launch.obstacle(); !obstacle.empty()) {
    refusal_ = fmt::format("{} cannot run it: {}", candidate.info().name, obstacle);
    return std::nullopt;
  }
  return schedule::Standing{fit_of(launch, analysed_->facts().trips),
                            candidate.runner.device().started(), launch.built()};
}

void FleetGpus::prepare(int gpu) {
  background_.offer([gpus = *this, gpu]() mutable { gpus.build(gpu); });
}

void FleetGpus::wait(double at_most_seconds) {
  const auto is_ready = [&](Member* member) {
    return analysed_->fitted_to(member->runner) && analysed_->on(member->runner).built();
  };
  background_.wait(at_most_seconds, [&] {
    const Fleet::Candidates* candidates = fleet_.candidates_if_known();
    return candidates && std::ranges::any_of(candidates->members, is_ready);
  });
}

void FleetGpus::build(int gpu) {
  Member& chosen = member(gpu);
  chosen.rest_after(analysed_->on(chosen.runner).build().stop);
}

}  // namespace cyoffload::launch
