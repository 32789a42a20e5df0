#pragma once

#include <memory>
#include <vector>

#include "launch/analysed.hpp"
#include "launch/background.hpp"
#include "launch/fleet.hpp"
#include "schedule/gpus.hpp"

namespace cyoffload::launch {

// The real GPUs, as the scheduler sees them for one launch, or for all those of a round.
class FleetGpus : public schedule::Gpus {
 public:
  FleetGpus(Fleet& fleet, Background& background, std::vector<std::shared_ptr<Analysed>> launches,
            Lodging lodging)
      : fleet_(fleet), background_(background), launches_(std::move(launches)), lodging_(lodging) {}

  std::optional<std::span<const schedule::Gpu>> listed() override;
  void list(Pick pick) override;
  std::optional<schedule::Standing> standing(int gpu) override;
  bool fitted(int gpu) override;
  void prepare(int gpu) override;
  bool working() override { return background_.working(); }
  void wait(double at_most_seconds) override;

  Member& member(int gpu) { return *fleet_.candidates_if_known()->members[gpu]; }

  // Why a GPU that was asked could not take the launch, or empty.
  const std::string& refusal() const { return refusal_; }

 private:
  void build(int gpu);
  double bytes() const { return launches_.front()->demand().bytes; }

  Fleet& fleet_;
  Background& background_;
  std::vector<std::shared_ptr<Analysed>> launches_;
  Lodging lodging_;
  std::string refusal_;
};

// Arrays that the lodging stores do not travel.
schedule::Fit fit_of(const DeviceLaunch& launch, int64_t trips,
                     Lodging lodging = Lodging::Visiting);

}  // namespace cyoffload::launch
