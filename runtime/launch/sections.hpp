// Copies the sections of a piece between the host's arrays and a buffer.
#pragma once

#include <span>

#include "launch/pieces.hpp"
#include "memory/staging.hpp"

namespace cyoffload::launch {

struct Courier {
  const Blueprint& blueprint;
  const ir::Value* arguments;
  memory::Workspace& workspace;
  memory::Team team;

  const analysis::Transfer& transfer_of(const Section& section) const {
    return blueprint.transfers.arrays[section.array];
  }
  memory::Copy copy_of(const Section& section) const;

  // These use the team's lanes. After a failed download, the piece may be run again.
  void upload(std::span<const Section> sections, const device::Buffer& buffer) const;
  void download(std::span<const Section> sections, const device::Buffer& buffer) const;
};

}  // namespace cyoffload::launch
