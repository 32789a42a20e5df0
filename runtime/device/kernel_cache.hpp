// Compiled kernels on disk.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "device/device.hpp"

namespace cyoffload::device {

class KernelCache {
 public:
  // `compiler` names all but the source that decides a binary. An empty `cache` keeps nothing.
  KernelCache(const std::filesystem::path& cache, std::string compiler,
              int64_t max_bytes = int64_t{256} << 20)
      : folder_(cache / "kernels"), compiler_(std::move(compiler)), max_bytes_(max_bytes) {}

  bool keeps(const Source& source) const;
  std::optional<std::string> find(const Source& source) const;
  void store(const Source& source, const std::string& binary) const;

 private:
  std::string key_of(const Source& source) const;

  std::filesystem::path folder_;
  std::string compiler_;
  int64_t max_bytes_;
};

}  // namespace cyoffload::device
