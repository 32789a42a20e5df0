#include "launch/programs.hpp"

namespace cyoffload::launch {
namespace {

constexpr size_t kMostKept = 512;  // Past this, those that no launch holds are dropped.

constexpr size_t kMostSpecialised = 24;

}  // namespace

std::shared_ptr<const device::Program> Programs::find(const device::Source& source) const {
  if (!device::drivers_usable()) return nullptr;
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(source);
  if (found == entries_.end() || !found->second->built) return nullptr;
  return {found->second, found->second->program.get()};
}

std::shared_ptr<const device::Program> Programs::get(const device::Source& source) {
  if (auto program = find(source)) return program;
  const device::DriverWork work;  // From here on, a forked child does not look at the entries.
  const std::shared_ptr<Entry> entry = entry_for(source);
  const std::lock_guard lock(entry->building);
  if (entry->refusal) throw *entry->refusal;
  try {
    if (!entry->program) entry->program = device_.build(source);
  } catch (const device::Error& error) {
    if (error.fault == device::Fault::Build) entry->refusal = error;
    throw;
  }
  entry->built = true;
  return {entry, entry->program.get()};
}

void Programs::count(const ir::Region& region, const device::Program& program) {
  const std::lock_guard lock(mutex_);
  if (of_region_.size() > kMostKept) of_region_.clear();
  std::set<const device::Program*>& built = of_region_[&region];
  if (built.size() < kMostSpecialised) built.insert(&program);
}

compile::Target Programs::target_for(const ir::Region& region) const {
  compile::Target target = device_.info().target;
  target.teamwork = !device_.info().is_cpu;
  if (!device::drivers_usable()) return target;
  const std::lock_guard lock(mutex_);
  const auto found = of_region_.find(&region);
  target.specialise = found == of_region_.end() || found->second.size() < kMostSpecialised;
  return target;
}

std::shared_ptr<Programs::Entry> Programs::entry_for(const device::Source& source) {
  const std::lock_guard lock(mutex_);
  if (entries_.size() > kMostKept) {
    std::erase_if(entries_, [](const auto& item) { return item.second.use_count() == 1; });
  }
  std::shared_ptr<Entry>& entry = entries_[source];
  if (!entry) entry = std::make_shared<Entry>();
  return entry;
}

}  // namespace cyoffload::launch
