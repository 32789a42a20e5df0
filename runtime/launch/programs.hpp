// One device's built kernels, shared by their source.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "device/device.hpp"
#include "device/process.hpp"

namespace cyoffload::launch {

// Any thread may use it. Different sources build at once.
class Programs {
 public:
  explicit Programs(device::Device& device) : device_(device) {}

  // Null until it is built.
  std::shared_ptr<const device::Program> find(const device::Source& source) const;

  // Throws a device::Error. A source that the compiler refused is not tried again.
  std::shared_ptr<const device::Program> get(const device::Source& source);

  // A region that has had many kernels built gets general ones from then on.
  void count(const ir::Region& region, const device::Program& program);
  compile::Target target_for(const ir::Region& region) const;

 private:
  struct Entry {
    std::mutex building;
    std::unique_ptr<device::Program> program;
    std::optional<device::Error> refusal;
    std::atomic<bool> built{false};
  };

  std::shared_ptr<Entry> entry_for(const device::Source& source);

  device::Device& device_;
  mutable device::ForkSafeMutex mutex_;
  std::map<device::Source, std::shared_ptr<Entry>> entries_;
  std::map<const ir::Region*, std::set<const device::Program*>> of_region_;  // Never followed.
};

}  // namespace cyoffload::launch
