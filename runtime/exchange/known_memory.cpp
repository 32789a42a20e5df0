#include "exchange/known_memory.hpp"

#include <algorithm>

namespace cyoffload::exchange {

void KnownMemory::add(const Part& part) {
  const auto last = last_before(part.end);
  has_overlaps_ |= last != entries_.end() && last->second.end > part.begin;
  entries_.emplace(part.begin, Entry{part.storage, part.base, part.end, part.joins});
  if (entries_.size() < tidy_at_) return;
  std::erase_if(entries_, [](const auto& entry) { return entry.second.storage.expired(); });
  tidy_at_ = 2 * entries_.size();
}

KnownMemory::Part KnownMemory::holding(uintptr_t begin, uintptr_t end) {
  const auto last = last_before(begin + 1);
  if (last == entries_.end() || last->second.end < end || last->second.joins) return {};
  return part_of(*last);
}

std::vector<KnownMemory::Part> KnownMemory::alive() const {
  std::vector<Part> parts;
  parts.reserve(entries_.size());
  for (const auto& entry : entries_) {
    if (Part part = part_of(entry); part.storage) parts.push_back(std::move(part));
  }
  return parts;
}

KnownMemory::Part KnownMemory::part_of(const Entries::value_type& entry) {
  const auto& [begin, rest] = entry;
  return {rest.storage.lock(), rest.base, begin, rest.end, rest.joins};
}

KnownMemory::Entries::iterator KnownMemory::last_before(uintptr_t address) {
  for (auto next = entries_.lower_bound(address); next != entries_.begin();) {
    const auto last = std::prev(next);
    if (!last->second.storage.expired()) return last;
    entries_.erase(last);
  }
  return entries_.end();
}

std::span<const KnownMemory::Part> overlapping(std::span<const KnownMemory::Part> parts,
                                               const launch::Storage& storage) {
  auto first = parts.begin(), next = first;
  bool found = false;
  for (uintptr_t end = 0; next != parts.end(); ++next) {
    if (next->begin >= end) {
      if (found) break;
      first = next;
    }
    end = std::max(end, next->end);
    found |= next->storage.get() == &storage;
  }
  return {found ? first : next, next};
}

}  // namespace cyoffload::exchange
