#include "schedule/pin.hpp"

#include <algorithm>
#include <charconv>
#include <optional>

namespace cyoffload::schedule {
namespace {

// In the order of Pin::Kind.
constexpr std::string_view kKindNames[] = {"auto", "cpu", "opencl", "cuda", "off"};

// Not <cctype>, whose answers depend on the locale.
std::string normalised(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c == ' ' || (c >= '\t' && c <= '\r')) continue;
    result += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return result;
}

std::optional<Pin> pin_named(std::string_view name) {
  const size_t colon = name.find(':');
  const auto* kind = std::ranges::find(kKindNames, name.substr(0, colon));
  if (kind == std::end(kKindNames)) return std::nullopt;
  Pin pin{static_cast<Pin::Kind>(kind - kKindNames)};
  if (colon == std::string_view::npos) return pin;

  const char* const end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, pin.index);
  if (!pin.needs_driver() || error != std::errc() || stop != end || pin.index < 0) {
    return std::nullopt;
  }
  return pin;
}

}  // namespace

Pin parse_pin(std::string_view text) {
  if (const auto pin = pin_named(normalised(text))) return *pin;
  throw NoSuchDevice("'" + std::string(text) +
                     "' is not a device name. The choices are auto, cpu, opencl, opencl:N, cuda, "
                     "cuda:N and off.");
}

std::string to_text(const Pin& pin) {
  const std::string kind(kKindNames[static_cast<int>(pin.kind)]);
  return pin.index < 0 ? kind : kind + ":" + std::to_string(pin.index);
}

}  // namespace cyoffload::schedule
