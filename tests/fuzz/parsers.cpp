// libFuzzer's entry to all that the runtime parses. scripts/fuzz builds and runs it.
// An input's first byte chooses the parser.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "analysis/assumptions.hpp"
#include "device/files.hpp"
#include "device/probe.hpp"
#include "device/signature.hpp"
#include "ir/text.hpp"
#include "schedule/experience.hpp"
#include "schedule/pin.hpp"

namespace cyoffload {
namespace {

// What was read must print as text that reads back the same.
template <class Refusal, class Reprint>
void check_round_trip(std::string_view text, Reprint reprint) {
  std::string printed;
  try {
    printed = reprint(text);
  } catch (const Refusal&) {
    return;
  }
  if (reprint(printed) != printed) std::abort();
}

struct NeverRefuses {};

template <class Books>
std::string recalled(std::string_view text) {
  Books books;
  books.recall(text);
  return books.to_text();
}

std::string forecasts(std::string_view text) {
  schedule::Experience experience;
  experience.recall(text);
  for (const int size : {0, 20, 63}) {
    if (!(experience.forecast(schedule::cpu_place(1), size).ratio > 0)) std::abort();
  }
  return experience.to_text();
}

// A file is taken only if it is just what `write_checked` makes of its contents.
void check_cache_file(std::string_view bytes) {
  const std::filesystem::path path = std::filesystem::absolute("entry");
  device::write_checked(path, bytes);
  if (device::read_checked(path) != bytes) std::abort();
  std::ofstream(path, std::ios::binary) << bytes;
  const auto contents = device::read_checked(path);
  if (contents && device::digest(*contents) + *contents != bytes) std::abort();
}

void check(char parser, std::string_view text) {
  using Text = std::string_view;
  switch (parser) {
    case 'r':
      return check_round_trip<ir::InvalidRegion>(text,
                                                 [](Text t) { return to_text(ir::parse(t)); });
    case 'a':
      return check_round_trip<ir::InvalidRegion>(
          text, [](Text t) { return to_text(analysis::parse_assumptions(t)); });
    case 'p':
      return check_round_trip<schedule::NoSuchDevice>(
          text, [](Text t) { return to_text(schedule::parse_pin(t)); });
    case 'd':
      return check_round_trip<std::bad_optional_access>(
          text, [](Text t) { return to_line(device::from_line(t).value()); });
    case 'h':
      return check_round_trip<NeverRefuses>(text, forecasts);
    case 'c':
      return check_round_trip<NeverRefuses>(text, recalled<schedule::Calibration>);
    case 'k':
      return check_round_trip<NeverRefuses>(text, [](Text t) { return pack(device::unpack(t)); });
    case 'f':
      return check_cache_file(text);
    default:
      return;
  }
}

}  // namespace
}  // namespace cyoffload

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (size > 0) cyoffload::check(data[0], {data + 1, size - 1});
  return 0;
}
