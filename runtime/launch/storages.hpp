// All the storages of a runtime. Any thread may call any function.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "memory/pages.hpp"

namespace cyoffload::launch {

class Storage;
struct Member;

class Storages {
 public:
  // Guards what every storage knows of its bytes. Take it before a device's turn, never after.
  [[nodiscard]] static std::unique_lock<std::mutex> lock();

  bool empty() const { return count_.load(std::memory_order_relaxed) == 0; }
  // The one that holds this byte, or null. Only the caller can know that it stays alive.
  Storage* find(const char* address) const;
  std::vector<std::shared_ptr<Storage>> all() const;

  // Those that storages have been on.
  std::vector<Member*> devices() const;
  void note_use_of(Member& member);

  std::atomic<bool> ever_pinned = false;

  // For a storage's constructor and destructor.
  memory::Pages take_pages(int64_t bytes, bool zeroed);
  void add(Storage& storage);
  void remove(memory::Pages pages) noexcept;

 private:
  std::map<const char*, Storage*, std::greater<>> by_address_;
  std::atomic<size_t> count_ = 0;
  std::vector<Member*> devices_;
  std::vector<memory::Pages> spares_;  // Mapping them, and faulting them in, outlasts a launch.
};

}  // namespace cyoffload::launch
