// Copies of any size between ordinary memory and a device: several threads, each filling one pinned
// slot while the device empties another. User memory is never registered with a driver.
#pragma once

#include <memory>
#include <span>

#include "analysis/footprint.hpp"
#include "ir/rounding.hpp"
#include "memory/spans.hpp"
#include "memory/team.hpp"
#include "memory/workspace.hpp"

namespace cyoffload::memory {

// A box of an array, and where its packed bytes lie in a buffer.
struct Copy {
  const analysis::Box* box;
  char* array;
  int64_t offset;
  int mark_bytes = 0;  // Not 0: only what the marks at `marks_offset` flag comes back.
  int64_t marks_offset = 0;

  int64_t marks_for(int64_t bytes) const {
    return mark_bytes ? ir::divide_up(bytes, mark_bytes) : 0;
  }
};

// These use the team's lanes, which must be idle, and leave them idle even if they throw.
void upload(Workspace& workspace, const Team& team, const device::Buffer& buffer,
            std::span<const Copy> copies);
void download(Workspace& workspace, const Team& team, const device::Buffer& buffer,
              std::span<const Copy> copies);

// Between host memory and a buffer that is laid out alike, in order with the workspace's stream.
// Sending a little does not wait. Receiving does, even for no spans.
void send(Workspace& workspace, const Team& team, const device::Buffer& buffer, const char* host,
          std::span<const Span> spans);
void receive(Workspace& workspace, const Team& team, const device::Buffer& buffer, char* host,
             std::span<const Span> spans);

// If it throws, it has written nothing. The price is a temporary copy on the host.
void download_all_or_nothing(Workspace& workspace, const Team& team, const device::Buffer& buffer,
                             std::span<const Copy> copies);

// Overwrites host memory with what kernels have written in a device's copy of it.
class Overwrite {
 public:
  struct Written {
    int unit = 0;                           // Every write is of whole units.
    const device::Buffer* marks = nullptr;  // If any: a byte for each unit.
    std::span<const analysis::Box> boxes;   // What is written besides.
  };

  Overwrite(const Team& team, std::span<char> host, Written written);
  Overwrite(const Overwrite&) = delete;

  // Copies the old bytes, which the host has time for while the device is still at work.
  void save();
  // Uses the team's lanes, as `download` does. After a failure it may be called again.
  void run(Workspace& workspace, const device::Buffer& data);
  void undo() const;  // After `save`, however far `run` got.

 private:
  void mark_boxes(Span window, char* flags) const;

  Team team_;
  Written written_;
  analysis::Box box_;
  Copy copy_;
  std::unique_ptr<char[]> saved_;  // The old bytes, then the marks that have been applied.
};

}  // namespace cyoffload::memory
