// One run of host code that cannot see arrays between its launches, so they may stay on a device.
//
// The host's memory stays as it was before the first such launch, and each is logged. If anything
// goes wrong on the device, its copies are dropped and the CPU runs the log.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "launch/report.hpp"
#include "launch/residence.hpp"
#include "launch/rounds.hpp"

namespace cyoffload::launch {

class Scope {
 public:
  // `pinned` is null if the scheduler decides; then `leader` is the region about to be launched.
  Scope(Runtime& runtime, cyoffload_scope& module, Member* pinned, Loaded& leader);

  bool suits(bool pinned, const Member* device) const {
    return rounds_ ? !pinned : device == member_;
  }

  // Runs the launch on the device and ends its report. Otherwise returns false, with nothing run
  // and the host's memory current.
  bool run(const Loaded& loaded, const std::shared_ptr<Analysed>& analysed, cyoffload_call& call,
           Report& report);

  // Both make the host's memory current.
  void show() noexcept;
  void end() noexcept;

  // Why the arrays hold neither their old values nor the new ones, or empty.
  const std::string& loss() const { return loss_; }

 private:
  struct Logged {
    Analysed* analysed;
    std::vector<ir::Value> arguments;
    int32_t threads;
  };

  const DeviceLaunch* kernel_for(Analysed& analysed, Member& member) const;
  bool admit(const DeviceLaunch& launch, Member& member, const cyoffload_call& call);
  bool queue(const DeviceLaunch& launch, const Loaded& loaded,
             const std::shared_ptr<Analysed>& analysed, cyoffload_call& call, Report& report);
  void come_home();
  void recover(const DeviceOutcome& failure) noexcept;
  void forget();
  void publish() noexcept;
  void give_up();

  Runtime& runtime_;
  cyoffload_scope& module_;
  Member* member_;                // The pinned one, or that of the latest residence.
  std::optional<Rounds> rounds_;  // With no pin.
  int moves_ = 0;                 // Times that mirrors had to be made anew.

  std::optional<Residence> residence_;
  cyoffload_team team_ = nullptr;
  bool may_spoil_ = false;  // The module will raise `loss_`.
  std::string loss_;
  std::vector<Logged> log_;
  std::set<std::shared_ptr<Analysed>> in_log_;
  // The latest launch's. It is held back to be charged with bringing the data home.
  std::optional<schedule::Record> record_;
};

}  // namespace cyoffload::launch
