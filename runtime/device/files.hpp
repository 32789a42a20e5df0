// Files that processes share without locks. They only save time, so no failure is an error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cyoffload::device {

// CYOFFLOAD_CACHE_DIR, or cyoffload's folder in the XDG cache. Empty if the user has no home.
std::filesystem::path cache_folder();

// Sixteen hexadecimal digits, fit for a file name.
std::string digest(std::string_view text);

// Writes aside, with a checksum, and renames. The file and any new folders are private to the user.
// Returns whether it worked. A relative path is refused, as `cache_folder() / name` is one when
// there is no cache.
bool write_checked(const std::filesystem::path& path, std::string_view contents);

// Nothing if the file is missing or damaged, or if another user could have written it.
std::optional<std::string> read_checked(const std::filesystem::path& path);

// Sorted. Empty if the folder cannot be read.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);

// Of the files whose names start with a digest, removes those changed longest ago until the rest
// fit.
void trim_folder(const std::filesystem::path& folder, int64_t max_bytes);

}  // namespace cyoffload::device
