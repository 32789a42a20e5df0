// Keeps each region's experience and the machine's calibration on disk, by hardware.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "schedule/experience.hpp"

namespace cyoffload::schedule {

std::string processor_name();

// `region` is its IR. A missing, damaged or unwritable file is no error.
void load_history(const std::filesystem::path& cache, std::string_view region, Experience& into);
void save_history(const std::filesystem::path& cache, std::string_view region,
                  const Experience& experience);

void load_calibration(const std::filesystem::path& cache, Calibration& into);
void save_calibration(const std::filesystem::path& cache, const Calibration& calibration);

// The kernel that won its trials, by a key for the device and the launch. Empty if none is known.
std::string load_winner(const std::filesystem::path& cache, std::string_view key);
void save_winner(const std::filesystem::path& cache, std::string_view key, std::string_view winner);

// Bounds the size of all history together.
void trim_history(const std::filesystem::path& cache);

}  // namespace cyoffload::schedule
