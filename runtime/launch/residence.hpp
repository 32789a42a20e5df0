// Runs whole launches on mirrors that stay on a device. The host's memory is not touched until
// `write_back`, so after any failure the launches can be run again from it.
#pragma once

#include <map>
#include <vector>

#include "device/timed.hpp"
#include "launch/mirrors.hpp"
#include "launch/on_device.hpp"

namespace cyoffload::launch {

// One thread at a time may use it. After an outcome with a `stop`, only destroy it.
class Residence {
 public:
  // Mirrors that overlap any of `stretches` will cover them.
  Residence(DeviceRunner& runner, memory::Team team, std::vector<Stretch> stretches);
  ~Residence();

  // Finds a mirror, old or yet to be made, for each of a launch's arrays. False if those that exist
  // do not suit it. The launch has the transfers of Lodging::Resident, and is built.
  bool admit(const DeviceLaunch& launch, const ir::Value* arguments);
  const std::vector<Stretch>& stretches() const { return stretches_; }

  // Queues the launch that was just admitted. It waits only if there is state to fold into
  // `variables`, or if `checked`; otherwise a failure shows in a later outcome.
  DeviceOutcome run(const DeviceLaunch& launch, const ir::Value* arguments,
                    std::span<ir::Value> variables, bool checked);

  // Brings home all the elements that were written, or none. But if it `may_spoil`, it keeps no
  // copy of large arrays, and a device that fails for good meanwhile leaves them `spoiled`.
  // Afterwards, only destroy this.
  DeviceOutcome write_back(bool may_spoil);
  bool spoiled() const { return spoiled_; }

 private:
  struct Mirror {
    memory::Loan data, marks;
    std::vector<analysis::Box> filled;  // Written with no marks. In order, for searching.
    bool uploaded = false;
    int mark_bytes = 0;  // Not 0 once a launch that writes it is admitted.
    int64_t bytes = 0;
  };

  template <class Step>
  DeviceOutcome attempt(const Step& step);
  void furnish(memory::Workspace& workspace, const Blueprint& blueprint, const ir::Value* arguments,
               Traffic& traffic);
  int64_t upload(memory::Workspace& workspace, uintptr_t home, const analysis::Box& spared);
  void enlarge(memory::Workspace& workspace, memory::Loan& loan, int64_t bytes);
  std::vector<char> fetch(const memory::Loan& loan, int64_t bytes, memory::Workspace& workspace);
  bool succeeded(memory::Workspace& workspace);

  DeviceRunner& runner_;
  const memory::Team team_;
  std::vector<Stretch> stretches_;
  std::map<uintptr_t, Mirror> mirrors_;    // By where their stretch begins.
  std::vector<uintptr_t> homes_;           // By array of the admitted launch: its mirror's key.
  memory::Loan status_, state_, scratch_;  // No launch clears the status word.
  memory::Lane lane_;
  int queued_ = 0;
  bool spoiled_ = false;
  std::optional<device::Timed> kernels_;  // Until those are seen to end.
};

}  // namespace cyoffload::launch
