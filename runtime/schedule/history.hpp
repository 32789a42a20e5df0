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

// Bounds the size of all history together.
void trim_history(const std::filesystem::path& cache);

}  // namespace cyoffload::schedule
