#include "device/kernel_cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "device/files.hpp"

namespace cyoffload::device {

// A file that the source includes may change.
bool KernelCache::keeps(const Source& source) const {
  return folder_.is_absolute() &&
         !(source.handwritten && source.text.find("include") != std::string::npos);
}

// An entry starts with its whole key, so that equal digests cannot mix up two kernels.
std::string KernelCache::key_of(const Source& source) const {
  return fmt::format("{}\n{} {} {}\n{}", compiler_, source.contract,
                     source.handwritten ? "described " + source.entry : "", source.text.size(),
                     source.text);
}

std::optional<std::string> KernelCache::find(const Source& source) const {
  if (!keeps(source)) return std::nullopt;
  const std::string key = key_of(source);
  const std::filesystem::path path = folder_ / digest(key);
  const std::optional<std::string> entry = read_checked(path);
  if (!entry || !entry->starts_with(key)) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // Entries in use are the last to be trimmed.
  return entry->substr(key.size());
}

void KernelCache::store(const Source& source, const std::string& binary) const {
  if (!keeps(source)) return;
  const std::string key = key_of(source);
  write_checked(folder_ / digest(key), key + binary);
  trim_folder(folder_, max_bytes_);
}

}  // namespace cyoffload::device
