#include "device/cuda/driver.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "device/library.hpp"

namespace cyoffload::device::cuda {
namespace {

// After these the driver is gone, or the context answers every call with the same error.
constexpr Result kFinalErrors[] = {3,   4,   214, 226, 700, 702, 709, 710, 714,
                                   715, 716, 717, 718, 719, 721, 810, 911};

}  // namespace

Driver::Driver(const std::string& library) {
  const Library loaded(library);
#define CYOFFLOAD_BIND(name, symbol, ...) loaded.bind(name, #symbol);
  CYOFFLOAD_CUDA_FUNCTIONS(CYOFFLOAD_BIND)
#undef CYOFFLOAD_BIND
}

void Driver::check(Result result, const char* action) const {
  if (result == 0) return;
  const char* text = nullptr;
  error_text(result, &text);
  const Fault fault = result == kOutOfMemory                     ? Fault::NoMemory
                      : std::ranges::count(kFinalErrors, result) ? Fault::Lost
                                                                 : Fault::Failed;
  throw Error(
      fault, fmt::format("CUDA cannot {}: {} (error {}).", action, text ? text : "failed", result));
}

int Driver::attribute(int device, int which) const {
  int value = 0;
  check(device_attribute(&value, which, device), "describe a card");
  return value;
}

std::string Driver::uuid_of(int device) const {
  unsigned char bytes[16];
  check(device_uuid(bytes, device), "identify a card");
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace cyoffload::device::cuda
