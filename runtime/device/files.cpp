#include "device/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "device/descriptor.hpp"
#include "device/process.hpp"

namespace cyoffload::device {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestSize = 16;

void make_private_folders(const fs::path& folder) {
  if (mkdir(folder.c_str(), 0700) == 0 || errno != ENOENT) return;
  make_private_folders(folder.parent_path());
  mkdir(folder.c_str(), 0700);
}

bool only_ours(const struct stat& status) {
  return S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

fs::path cache_folder() {
  std::error_code ignored;
  if (const fs::path chosen = environment("CYOFFLOAD_CACHE_DIR"); !chosen.empty()) {
    return fs::absolute(chosen, ignored);
  }
  if (const fs::path xdg = environment("XDG_CACHE_HOME"); xdg.is_absolute()) {
    return xdg / "cyoffload";
  }
  const fs::path home = environment("HOME");
  return home.is_absolute() ? home / ".cache" / "cyoffload" : fs::path();
}

std::string digest(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(text));
}

bool write_checked(const fs::path& path, std::string_view contents) {
  if (!path.is_absolute()) return false;
  make_private_folders(path.parent_path());
  std::string aside = path.string() + ".XXXXXX";
  const Descriptor file(mkostemp(aside.data(), O_CLOEXEC));
  if (file.number() < 0) return false;
  if (file.write(digest(contents)) && file.write(contents) &&
      rename(aside.c_str(), path.c_str()) == 0) {
    return true;
  }
  unlink(aside.c_str());
  return false;
}

std::optional<std::string> read_checked(const fs::path& path) {
  if (!path.is_absolute()) return std::nullopt;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status;
  if (fstat(file.number(), &status) != 0 || !only_ours(status)) return std::nullopt;
  std::string text(status.st_size, '\0');
  if (text.size() < kDigestSize ||
      read(file.number(), text.data(), text.size()) != status.st_size) {
    return std::nullopt;
  }
  std::string contents = text.substr(kDigestSize);
  if (!text.starts_with(digest(contents))) return std::nullopt;
  return contents;
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    paths.push_back(entry->path());
  }
  std::ranges::sort(paths);
  return paths;
}

void trim_folder(const fs::path& folder, int64_t max_bytes) {
  if (!folder.is_absolute()) return;
  struct File {
    std::pair<time_t, long> changed;
    int64_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  for (const fs::path& path : files_in(folder)) {
    // The folder may be one that the user also keeps other files in.
    const std::string name = path.filename().string();
    const bool named_by_digest =
        std::min(name.find_first_not_of("0123456789abcdef"), name.size()) == kDigestSize;
    struct stat status;
    if (named_by_digest && lstat(path.c_str(), &status) == 0 && only_ours(status)) {
      files.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, status.st_size, path});
    }
  }
  std::ranges::sort(files, std::greater(), &File::changed);
  int64_t total = 0;
  for (const File& file : files) {
    total += file.bytes;
    if (total > max_bytes) unlink(file.path.c_str());
  }
}

}  // namespace cyoffload::device
