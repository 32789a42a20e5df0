#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

namespace cyoffload {

struct ScratchFolder {
  ScratchFolder() {
    std::string name = ::testing::TempDir() + "cyoffload-XXXXXX";
    path = mkdtemp(name.data());
  }
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path path;
};

}  // namespace cyoffload
