#include "launch/lending.hpp"

#include <algorithm>
#include <utility>

#include "cpu/signals.hpp"

namespace cyoffload::launch {
namespace {

// With more, the host is taken to be going through the whole buffer.
constexpr size_t kMostTouches = 64;

thread_local const void* lender = nullptr;
int (*raise_error)(const char* message) = nullptr;

int32_t attempt(const auto& step) noexcept try {
  step();
  return 0;
} catch (const std::exception& error) {
  raise_error(error.what());
  return 1;
}

int32_t expose(void* lent) {
  return attempt([&] { static_cast<Export*>(lent)->expose(); });
}

int32_t touch(void* lent, const void* address, int64_t bytes, int32_t writes) {
  auto& buffer = *static_cast<Export*>(lent);
  const Storage& storage = *buffer.storage();
  const int64_t first = address ? static_cast<const char*>(address) - storage.host() : 0;
  const Span span = address ? Span{first, first + bytes} : storage.all();
  return attempt([&] { buffer.touch(span, writes ? Use::Write : Use::Read); });
}

}  // namespace

const cyoffload_lending* lending_table(int (*raise)(const char* message)) {
  static constexpr cyoffload_lending kTable{Export::lend, expose, touch};
  raise_error = raise;
  return &kTable;
}

Export::Export(std::shared_ptr<Storage> storage, Span span, bool writable, int64_t itemsize,
               bool lent)
    : storage_(std::move(storage)),
      span_(span),
      use_(writable ? Use::Write : Use::Read),
      itemsize_(itemsize) {
  if (!lent) exposed_.emplace(storage_, span_, use_, itemsize_);
}

Export::Export(std::shared_ptr<Storage> storage, std::vector<Span> runs, bool writable,
               int64_t itemsize, bool lent)
    : Export(std::move(storage), hull(runs), writable, itemsize, true) {
  if (!lent) exposed_.emplace(storage_, std::move(runs), use_, itemsize_);
}

bool Export::lending(const void* exporter) { return exporter == lender; }

void Export::lend(const void* exporter) { lender = exporter; }

void Export::expose() {
  if (exposed_) return;
  const cpu::BlockedSignals signals(cpu::BlockedSignals::Interrupts);
  exposed_.emplace(storage_, span_, use_, itemsize_);
  untouch();
}

void Export::touch(Span span, Use use) {
  span = span.within(span_);
  const auto covers = [&](const HostAccess& access) { return access.covers(*storage_, span, use); };
  if (exposed_ || span.empty() || std::ranges::any_of(touched_, covers)) return;
  const cpu::BlockedSignals signals(cpu::BlockedSignals::Interrupts);
  touched_.emplace_front(storage_, touched_.size() < kMostTouches ? span : span_, use, itemsize_);
}

void Export::untouch() {
  if (!touched_.empty()) touched_.clear();
}

}  // namespace cyoffload::launch
