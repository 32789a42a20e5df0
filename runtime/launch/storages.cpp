#include "launch/storages.hpp"

#include <pthread.h>

#include <algorithm>

#include "launch/storage.hpp"

namespace cyoffload::launch {
namespace {

constexpr size_t kMostSpares = 32;
constexpr int64_t kMostTouchedBytes = 64 << 20;  // Of the spares. It is what malloc would keep.

// `fork` waits for the list's lock, which is held only for moments. It cannot wait for the other,
// as a driver may fork while we wait for it; but a child has no device for that one to guard.
constinit std::mutex list_mutex, bytes_mutex;

void watch_forks() {
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_atfork([] { list_mutex.lock(); }, [] { list_mutex.unlock(); },
                   [] {
                     list_mutex.unlock();
                     std::construct_at(&bytes_mutex);
                   });
  });
}

}  // namespace

std::unique_lock<std::mutex> Storages::lock() { return std::unique_lock(bytes_mutex); }

Storage* Storages::find(const char* address) const {
  const std::lock_guard lock(list_mutex);
  const auto found = by_address_.lower_bound(address);
  if (found == by_address_.end()) return nullptr;
  return address - found->first < found->second->all().end ? found->second : nullptr;
}

std::vector<std::shared_ptr<Storage>> Storages::all() const {
  std::vector<std::shared_ptr<Storage>> alive;  // The last owner must not let go under the lock.
  const std::lock_guard lock(list_mutex);
  alive.reserve(by_address_.size());
  for (const auto& [address, storage] : by_address_) {
    if (auto owned = storage->weak_from_this().lock()) alive.push_back(std::move(owned));
  }
  return alive;
}

std::vector<Member*> Storages::devices() const {
  const std::lock_guard lock(list_mutex);
  return devices_;
}

void Storages::note_use_of(Member& member) {
  const std::lock_guard lock(list_mutex);
  if (std::ranges::count(devices_, &member) == 0) devices_.push_back(&member);
}

memory::Pages Storages::take_pages(int64_t bytes, bool zeroed) {
  watch_forks();
  std::unique_lock lock(list_mutex);
  const auto found = std::ranges::find_if(spares_, [&](const memory::Pages& spare) {
    return spare.bytes() == bytes && (spare.pristine() || !zeroed);
  });
  if (found == spares_.end()) {
    spares_.reserve(kMostSpares);
    lock.unlock();
    return {bytes, zeroed};
  }
  memory::Pages pages = std::move(*found);
  spares_.erase(found);
  return pages;
}

void Storages::add(Storage& storage) {
  const std::lock_guard lock(list_mutex);
  by_address_.emplace(storage.host(), &storage);
  count_ = by_address_.size();
}

void Storages::remove(memory::Pages pages) noexcept {
  const std::lock_guard lock(list_mutex);
  by_address_.erase(pages.data());
  count_ = by_address_.size();
  const auto touched = [](const memory::Pages& each) { return each.pristine() ? 0 : each.bytes(); };
  if (!pages.mapped() || touched(pages) > kMostTouchedBytes) return;
  int64_t held = touched(pages);
  for (const memory::Pages& spare : spares_) held += touched(spare);
  while (spares_.size() == kMostSpares || held > kMostTouchedBytes) {
    held -= touched(spares_.front());
    spares_.erase(spares_.begin());
  }
  spares_.push_back(std::move(pages));
}

}  // namespace cyoffload::launch
