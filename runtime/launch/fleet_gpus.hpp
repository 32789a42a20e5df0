#pragma once

#include <memory>

#include "launch/analysed.hpp"
#include "launch/background.hpp"
#include "launch/fleet.hpp"
#include "schedule/gpus.hpp"

namespace cyoffload::launch {

// The real GPUs, as the scheduler sees them for one launch.
class FleetGpus : public schedule::Gpus {
 public:
  FleetGpus(Fleet& fleet, Background& background, std::shared_ptr<Analysed> analysed)
      : fleet_(fleet), background_(background), analysed_(std::move(analysed)) {}

  std::optional<std::span<const schedule::Gpu>> listed() override;
  void list(Pick pick) override;
  std::optional<schedule::Standing> standing(int gpu) override;
  bool fitted(int gpu) override { return analysed_->fitted_to(member(gpu).runner); }
  void prepare(int gpu) override;
  bool working() override { return background_.working(); }
  void wait(double at_most_seconds) override;

  Member& member(int gpu) { return *fleet_.candidates_if_known()->members[gpu]; }

  // Why a GPU that was asked could not take the launch, or empty.
  const std::string& refusal() const { return refusal_; }

 private:
  void build(int gpu);

  Fleet& fleet_;
  Background& background_;
  std::shared_ptr<Analysed> analysed_;
  std::string refusal_;
};

schedule::Fit fit_of(const DeviceLaunch& launch, int64_t trips);

}  // namespace cyoffload::launch
