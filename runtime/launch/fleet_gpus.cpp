#include "launch/fleet_gpus.hpp"

#include <fmt/core.h>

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
    gpus.fleet_.list_candidates();
    if (const std::optional<int> gpu = pick(gpus)) gpus.build(*gpu);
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

void FleetGpus::build(int gpu) {
  Member& chosen = member(gpu);
  chosen.rest_after(analysed_->on(chosen.runner).build().stop);
}

}  // namespace cyoffload::launch
