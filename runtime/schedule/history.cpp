#include "schedule/history.hpp"

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>
#include <thread>

#include "device/files.hpp"
#include "schedule/lock.hpp"

namespace cyoffload::schedule {
namespace {

// The ratios are to the cost model's figures, so raise the number when that changes.
constexpr const char* kFolder = "history-2";
constexpr std::string_view kMachine = "machine";  // No region reads like this.
constexpr int64_t kMostBytes = 4 << 20;
constexpr uint64_t kLargestSize = 1 << 20;  // Above any size class.

// GPUs are told apart inside the file, by their places.
std::filesystem::path file_of(const std::filesystem::path& cache, std::string_view region) {
  std::string key = processor_name() + std::to_string(std::thread::hardware_concurrency());
  return cache / kFolder / device::digest(key.append(region));
}

// The library would convert any number, in range or not.
uint64_t natural(const nlohmann::json& row, const char* key) {
  return row.at(key).get_ref<const uint64_t&>();
}

}  // namespace

std::string processor_name() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "host processor";
}

std::string Experience::to_text() const {
  auto rows = nlohmann::json::array();
  const auto lock = lock_books();
  for (const auto& [size, entry] : sizes_) {
    for (const Timing& timing : entry.timings) {
      rows.push_back({{"size", size},
                      {"place", timing.place},
                      {"ratio", timing.typical},
                      {"best", timing.best},
                      {"samples", timing.samples},
                      {"waited", entry.clock - timing.tried_at}});
    }
  }
  return rows.dump();
}

void Experience::recall(std::string_view text) try {
  for (const auto& row : nlohmann::json::parse(text)) {
    const auto size = static_cast<int>(std::min(natural(row, "size"), kLargestSize));
    const auto samples = static_cast<int>(std::clamp<uint64_t>(natural(row, "samples"), 1, 3));
    const Place place = natural(row, "place");
    const double ratio = row.at("ratio"), best = row.at("best"), waited = row.at("waited");
    const auto lock = lock_books();
    if (ratio <= 0 || best <= 0 || find(place, size)) continue;
    SizeClass& entry = sizes_[size];
    entry.timings.push_back(
        {place, {ratio, ratio, ratio}, ratio, best, samples, entry.clock - waited});
  }
} catch (const nlohmann::json::exception&) {
  // History only saves time.
}

std::string Calibration::to_text() const {
  auto rows = nlohmann::json::array();
  const auto lock = lock_books();
  for (const auto& [place, polls] : polls_) {
    for (size_t term = 0; term < polls.size(); ++term) {
      for (const auto& [region, factor] : polls[term].votes) {
        rows.push_back({{"place", place}, {"term", term}, {"region", region}, {"factor", factor}});
      }
    }
  }
  return rows.dump();
}

void Calibration::recall(std::string_view text) try {
  for (const auto& row : nlohmann::json::parse(text)) {
    const Place place = natural(row, "place");
    const size_t term = natural(row, "term");
    const Poll::Vote vote{natural(row, "region"), row.at("factor")};
    if (term >= Terms::kCount || vote.factor <= 0) continue;
    const auto lock = lock_books();
    Poll& poll = polls_[place][term];
    if (std::ranges::count(poll.votes, vote.region, &Poll::Vote::region) > 0) continue;
    poll.votes.push_back(vote);
    poll.count();
  }
} catch (const nlohmann::json::exception&) {
  // It only saves time.
}

void load_calibration(const std::filesystem::path& cache, Calibration& into) {
  if (const auto text = device::read_checked(file_of(cache, kMachine))) into.recall(*text);
}

void save_calibration(const std::filesystem::path& cache, const Calibration& calibration) {
  device::write_checked(file_of(cache, kMachine), calibration.to_text());
}

void load_history(const std::filesystem::path& cache, std::string_view region, Experience& into) {
  if (const auto text = device::read_checked(file_of(cache, region))) into.recall(*text);
}

void save_history(const std::filesystem::path& cache, std::string_view region,
                  const Experience& experience) {
  device::write_checked(file_of(cache, region), experience.to_text());
}

std::string load_winner(const std::filesystem::path& cache, std::string_view key) {
  return device::read_checked(file_of(cache, key)).value_or("");
}

void save_winner(const std::filesystem::path& cache, std::string_view key,
                 std::string_view winner) {
  device::write_checked(file_of(cache, key), winner);
}

void trim_history(const std::filesystem::path& cache) {
  if (!cache.empty()) device::trim_folder(cache / kFolder, kMostBytes);
}

}  // namespace cyoffload::schedule
