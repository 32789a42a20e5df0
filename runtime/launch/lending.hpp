// The buffers that Arrays export, and what compiled modules call about those that are lent to them.
#pragma once

#include <list>
#include <optional>
#include <span>

#include "cyoffload.h"
#include "launch/storage_access.hpp"

namespace cyoffload::launch {

// One export through Python's buffer protocol: keep it in `Py_buffer.internal` until the release.
// It is a HostAccess, unless it is *lent* to a function that cyoffload compiled. That function
// calls `expose` before anything but a launch can see the bytes.
class Export {
 public:
  Export(std::shared_ptr<Storage> storage, Span span, bool writable, int64_t itemsize = 1,
         bool lent = false);
  Export(std::shared_ptr<Storage> storage, std::vector<Span> runs, bool writable,
         int64_t itemsize = 1, bool lent = false);

  // Whether that object's export, made now on this thread, is to be lent. It then moves nothing,
  // and must be of the storage's own address even if that is shared.
  static bool lending(const void* exporter);
  static void lend(const void* exporter);

  void expose();
  bool exposed() const { return exposed_.has_value(); }
  // The host may use these bytes until `untouch`. One thread at a time, unless it is exposed.
  void touch(Span span, Use use);
  void untouch();

  const std::shared_ptr<Storage>& storage() const { return storage_; }

 private:
  const std::shared_ptr<Storage> storage_;
  const Span span_;
  const Use use_;
  const int64_t itemsize_;
  std::optional<HostAccess> exposed_;
  std::list<HostAccess> touched_;
};

// `raise` sets a DeviceError.
const cyoffload_lending* lending_table(int (*raise)(const char* message));

// The Exports that a call names. A module of an earlier version names none.
inline std::span<void* const> lent_to(const cyoffload_call& call) {
  if (call.size <= offsetof(cyoffload_call, lent)) return {};
  return {call.lent, static_cast<size_t>(call.lent_count)};
}

}  // namespace cyoffload::launch
