#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>

#include "device/registry.hpp"

namespace cyoffload::testing {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "cyoffload-test-XXXXXX";
    path = mkdtemp(pattern.data());
  }
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path path;
};

class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* earlier = std::getenv(name)) earlier_ = earlier;
    setenv(name, value.c_str(), 1);
  }
  ~ScopedVariable() { earlier_ ? setenv(name_, earlier_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> earlier_;
};

inline std::filesystem::path built_file(const char* name) {
  return std::filesystem::canonical("/proc/self/exe").parent_path() / name;
}

inline device::Settings settings_with_cache(const std::filesystem::path& cache) {
  return {.cache = cache, .probe = built_file("cyoffload-probe")};
}

// Every device of this machine. With none, GoogleTest fails the suites that are made from these.
inline std::vector<device::Device*> real_devices() {
  static device::Registry registry(settings_with_cache(""));
  std::vector<device::Device*> devices;
  for (const auto backend : {device::Backend::Cuda, device::Backend::OpenCL}) {
    for (const auto& device : registry.list(backend).devices) devices.push_back(device.get());
  }
  return devices;
}

inline std::string name_of(const ::testing::TestParamInfo<device::Device*>& test) {
  std::string name = test.param->info().name;
  std::erase(name, ':');
  return name;
}

// The Error that the call throws.
template <class Call>
device::Error error_from(const Call& call) {
  try {
    call();
  } catch (const device::Error& error) {
    return error;
  }
  throw std::logic_error("nothing was thrown");
}

}  // namespace cyoffload::testing

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, text)
