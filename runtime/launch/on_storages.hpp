// Runs a whole launch on a device, with arrays that stay there in their storages.
#pragma once

#include "launch/operands.hpp"

namespace cyoffload::launch {

struct StoredRequest {
  Member& member;
  const DeviceLaunch& launch;  // Built, for `lodging`.
  Lodging lodging;
  const Operands& operands;
  const ir::Value* arguments;
  std::span<ir::Value> variables;  // By VarId. The launch's state is folded in.
  memory::Team team;
  int64_t longest_piece;
  double kernel_seconds;  // A guess.
  bool may_fail;
  bool timed;  // Its time is wanted, so it must run alone and be waited for.
};

struct StoredOutcome : DeviceOutcome {
  double seconds = 0;  // If it was timed: without the uploads of stored arrays.
};

// Arrays that are not stored must be current on the host, and travel. It waits only for results,
// for such arrays that it writes, and for a kernel that may fail. With a `stop`, nothing has been
// written; or else what was overwritten is marked as lost.
StoredOutcome run_on_storages(const StoredRequest& request);

}  // namespace cyoffload::launch
