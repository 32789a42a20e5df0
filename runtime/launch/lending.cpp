#include "launch/lending.hpp"

#include <array>
#include <cstdio>
#include <utility>

#include "cpu/signals.hpp"
#include "launch/storage.hpp"

namespace cyoffload::launch {
namespace {

// With more, the host is taken to be going through the whole buffer.
constexpr size_t kMostTouches = 64;

thread_local bool is_lending = false, has_failure = false;
thread_local std::array<char, 1024> failure_text;

int32_t attempt(const auto& step) noexcept try {
  step();
  return 0;
} catch (const std::exception& error) {
  defer_failure(error.what());
  return 1;
}

void set_lending(int32_t lending) { Export::set_lending(lending != 0); }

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

const char* failure() { return std::exchange(has_failure, false) ? failure_text.data() : nullptr; }

}  // namespace

const cyoffload_lending kLending{set_lending, expose, touch, failure};

void defer_failure(const char* message) noexcept {
  if (!std::exchange(has_failure, true))
    std::snprintf(failure_text.data(), failure_text.size(), "%s", message);
}

Export::Export(std::shared_ptr<Storage> storage, Span span, bool writable, int64_t itemsize)
    : storage_(std::move(storage)),
      span_(span),
      use_(writable ? Use::Write : Use::Read),
      itemsize_(itemsize) {
  if (!lending()) exposed_.emplace(storage_, span_, use_, itemsize_);
}

bool Export::lending() { return is_lending; }

void Export::set_lending(bool lending) { is_lending = lending; }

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
