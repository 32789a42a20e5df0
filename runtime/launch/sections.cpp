#include "launch/sections.hpp"

#include <vector>

namespace cyoffload::launch {

using analysis::WriteBack;

memory::Copy Courier::copy_of(const Section& section) const {
  const analysis::Transfer& transfer = transfer_of(section);
  void* array = arguments[blueprint.facts.slots.of_array[section.array]].p;
  return {&section.footprint.box, static_cast<char*>(array), section.data.offset,
          transfer.write_back == WriteBack::Marked ? transfer.mark_bytes : 0, section.marks.offset};
}

void Courier::upload(std::span<const Section> sections, const device::Buffer& buffer) const {
  std::vector<memory::Copy> copies;
  for (const Section& section : sections) {
    if (transfer_of(section).upload) copies.push_back(copy_of(section));
  }
  memory::upload(workspace, team, buffer, copies);
}

// Running the piece again would rewrite a plain output with the same values, so that may be left
// half-written. What the piece also reads may not, and goes last.
void Courier::download(std::span<const Section> sections, const device::Buffer& buffer) const {
  std::vector<memory::Copy> outputs, in_place;
  for (const Section& section : sections) {
    const analysis::Transfer& transfer = transfer_of(section);
    if (transfer.write_back == WriteBack::None) continue;
    const bool read = transfer.upload || blueprint.facts.arrays[section.array].aliased;
    (read ? in_place : outputs).push_back(copy_of(section));
  }
  memory::download(workspace, team, buffer, outputs);
  memory::download_all_or_nothing(workspace, team, buffer, in_place);
}

}  // namespace cyoffload::launch
