// The region of a ready-made operation. Devices get its IR, and the CPU the loops of walk.hpp.
#pragma once

#include <string>

#include "array/nest.hpp"
#include "array/ready/job.hpp"
#include "launch/runtime.hpp"

namespace cyoffload::array::ready {

// What a launch needs to know of its caller: see cyoffload_call.
struct Caller {
  int32_t threads = 0;
  cyoffload_team team = nullptr;

  cyoffload_call call() const {
    return {.size = sizeof(cyoffload_call), .threads = threads, .team = team, .can_raise = 1};
  }
};

// The type in which a reduction is computed.
Element result_of(Operation operation, Element element);

// The runtime holds on to it, so keep it for good. Any thread may call `run`.
class Region {
 public:
  // It serves all jobs with this one's operation, element and rank.
  Region(launch::Runtime& runtime, const Job& model);
  Region(const Region&) = delete;

  // Hands it to the runtime.
  void load();
  const Gufunc& product() const { return product_; }

  // Returns a reduction's result. Throws schedule::NoSuchDevice.
  ir::Value run(const Job& job, const Caller& caller);

 private:
  Region(launch::Runtime& runtime, const Job& model, const ir::Region& prepared);

  ir::Value launch(const Job& job, const Caller& caller);

  launch::Runtime& runtime_;
  const Gufunc product_;
  const Slots slots_;
  const std::string ir_;
  const double cycles_per_item_;
  cyoffload_variant variant_;
  cyoffload_region region_;
};

}  // namespace cyoffload::array::ready
