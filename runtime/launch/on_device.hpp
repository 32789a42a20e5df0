// Runs iterations of a launch on a GPU, with the host's memory current before and after.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "analysis/footprint.hpp"
#include "cpu/signals.hpp"
#include "launch/mirrors.hpp"
#include "launch/pieces.hpp"
#include "launch/trials.hpp"
#include "memory/workspace.hpp"

namespace cyoffload::launch {

struct Traffic {
  int64_t to_device = 0, to_host = 0;  // Bytes of arrays.

  void add(const analysis::Transfer& transfer, int64_t bytes) {
    if (transfer.upload) to_device += bytes;
    if (transfer.write_back != analysis::WriteBack::None) to_host += bytes;
  }
};

struct DeviceRequest {
  const ir::Value* arguments = nullptr;  // This call's; the facts must still hold for them.
  std::span<ir::Value> variables;        // By VarId. Finished iterations' state is folded in.
  int64_t begin = 0, end = 0;
  memory::Team team;
  // The most iterations for one kernel, to keep it short. It changes the order of a float sum.
  int64_t longest_piece = std::numeric_limits<int64_t>::max();
};

enum class Stop {
  None,
  Status,  // An iteration failed, left the loop or needs the host: the CPU will find out which.
  Build,
  NoMemory,
  Failed,  // The device may work next time.
  Lost,    // It will not.
};

// Iterations before `resume` are done. Those from it on may be run anywhere, as if they had never
// been tried.
struct DeviceOutcome {
  int64_t resume = 0;
  int64_t suspect_end = 0;  // With Stop::Status: the iteration is in resume to suspect_end - 1.
  Stop stop = Stop::None;   // None exactly when `resume` is the request's end.
  std::string reason;
  Traffic traffic;
};

inline constexpr const char* kStatusReason =
    "an iteration fails, leaves the loop, or needs the host.";

// Turns the exception that is being handled into the outcome's `stop` and `reason`.
void record_failure(DeviceOutcome& outcome);

// A device with the code and memory that launches on it share. Keep one for each device. It starts
// nothing until a launch is built.
class DeviceRunner {
 public:
  // `memory_cap` bounds the device memory in use, in bytes.
  explicit DeviceRunner(device::Device& device, int64_t memory_cap = memory_cap_from_environment(),
                        TrialSettings trials = {});
  ~DeviceRunner();

  device::Device& device() const;

  // Sole use of the workspace, with SIGINT and SIGALRM held back.
  struct Turn {
    cpu::BlockedSignals signals;
    std::lock_guard<std::mutex> lock;
    memory::Workspace& workspace;
  };
  Turn take_turn();
  // The same for a moment, without the system calls. Throws device::Error if drivers are unusable.
  std::unique_lock<std::mutex> take_brief_turn();
  memory::Workspace& workspace();

  // CYOFFLOAD_DEVICE_MEMORY, such as 512M. Throws std::invalid_argument if it is not a size.
  static int64_t memory_cap_from_environment();

 private:
  friend class DeviceLaunch;
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

// What can be worked out once for all launches with the same facts on one device. Any thread may
// call any function, and none throws a device's error.
class DeviceLaunch {
 public:
  // Takes up to a millisecond and calls no driver. The facts found the iterations independent.
  // The runner, and the facts' region, must outlive this.
  DeviceLaunch(DeviceRunner& runner, std::shared_ptr<const analysis::Facts> facts);
  // With other transfers than those that suit one launch, `run` must not be called.
  DeviceLaunch(DeviceRunner& runner, std::shared_ptr<const analysis::Facts> facts,
               analysis::Transfers transfers);
  ~DeviceLaunch();

  // Why the device cannot run these launches, or empty. A refused build adds its log here.
  std::string obstacle() const;
  std::string note() const;  // What `fastmath` waived, or empty.

  // Whether `run` would compile nothing. Other launches with the same source count.
  bool built() const;
  // Starts the device and compiles. Returns an outcome with only `stop` and `reason` set.
  DeviceOutcome build();
  // Only after `build` has succeeded.
  Blueprint blueprint() const;
  const device::Program& program() const;

  // What running these iterations would move, and how many threads they could keep busy.
  Traffic traffic(int64_t begin, int64_t end, Lodging lodging = Lodging::Visiting) const;
  double parallelism(int64_t iterations) const;

  // Builds first if need be. Launches on one device take turns. SIGINT and SIGALRM reach the
  // caller only between pieces, with the device idle and no lock held.
  DeviceOutcome run(const DeviceRequest& request);

 private:
  struct Prepared;
  std::unique_ptr<Prepared> prepared_;
};

}  // namespace cyoffload::launch
