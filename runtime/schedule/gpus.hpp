#pragma once

#include <functional>
#include <optional>
#include <span>

#include "schedule/cost.hpp"
#include "schedule/experience.hpp"

namespace cyoffload::schedule {

struct Gpu {
  Place place = 0;
  Card card;
};

// A GPU's standing with one launch.
struct Standing {
  Fit fit;
  bool started = false;  // Its driver is running.
  bool ready = false;    // The kernel is built too.
};

// The GPUs that an unpinned launch may use. Only `wait` blocks. The background does one job at a
// time, and ignores requests meanwhile.
class Gpus {
 public:
  virtual ~Gpus() = default;

  // Nothing until they have been listed. The other functions take an index into this.
  virtual std::optional<std::span<const Gpu>> listed() = 0;

  // Lists them in the background, then prepares the one that `pick` chooses, if any.
  using Pick = std::function<std::optional<int>(Gpus&)>;
  virtual void list(Pick pick) = 0;

  // Nothing if it cannot run the launch. Takes up to a millisecond unless `fitted`.
  virtual std::optional<Standing> standing(int gpu) = 0;
  virtual bool fitted(int gpu) = 0;

  // Starts the driver and builds the kernel, in the background.
  virtual void prepare(int gpu) = 0;

  virtual bool working() = 0;
  // Until the background is idle, or a GPU is ready.
  virtual void wait(double at_most_seconds) = 0;
};

}  // namespace cyoffload::schedule
