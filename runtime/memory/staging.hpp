// Copies of any size between ordinary memory and a device: several threads, each filling one pinned
// slot while the device empties another. User memory is never registered with a driver.
#pragma once

#include <span>

#include "analysis/footprint.hpp"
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
    return mark_bytes ? (bytes + mark_bytes - 1) / mark_bytes : 0;
  }
};

// These use the team's lanes, which must be idle, and leave them idle even if they throw.
void upload(Workspace& workspace, const Team& team, const device::Buffer& buffer,
            std::span<const Copy> copies);
void download(Workspace& workspace, const Team& team, const device::Buffer& buffer,
              std::span<const Copy> copies);

// If it throws, it has written nothing. The price is a temporary copy on the host.
void download_all_or_nothing(Workspace& workspace, const Team& team, const device::Buffer& buffer,
                             std::span<const Copy> copies);

}  // namespace cyoffload::memory
