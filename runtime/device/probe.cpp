#include "device/probe.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "device/child.hpp"

namespace cyoffload::compile {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, language, doubles, exact_floats, wide_atomics,
                                   max_group_size, group_memory, compute_units)
}

namespace cyoffload::device {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Info, kind, description, identity, uuid, target, memory,
                                   max_buffer, alignment, max_argument_bytes, clock_hz,
                                   memory_bandwidth, float_to_double_speed, is_cpu,
                                   shares_host_memory, has_watchdog)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Card, info, driver, platform, index, number, is_nvidia, compiler,
                                   compiler_version, architecture)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Problem, cause, cure)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, cards, problems)

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int64_t kRememberedBytes = 256 << 10;

// Variables that start with one of these choose drivers, or the devices that they show.
constexpr std::string_view kDriverVariables[] = {
    "CUDA_", "NVIDIA_", "OCL",  "POCL_", "RUSTICL_",        "GPU_",
    "ROCR_", "HIP_",    "HSA_", "ZE_",   "LD_LIBRARY_PATH="};

std::string file_stamp(const std::string& path) {
  struct stat status {};
  stat(path.c_str(), &status);
  return fmt::format("{} {} {} {}\n", path, status.st_ino, status.st_size, status.st_mtime);
}

// All that the answer depends on. Unlike machines may share a home folder, and a batch system
// hides devices by control group.
std::string circumstances(const std::vector<std::string>& command) {
  std::string text = file_stamp("/etc/ld.so.cache");
  for (const std::string& word : command) text += file_stamp(word);
  for (const char* path : {"/proc/sys/kernel/random/boot_id", "/proc/sys/kernel/hostname",
                           "/proc/self/cgroup", "/proc/driver/nvidia/version"}) {
    std::string contents;
    std::getline(std::ifstream(path), contents, '\0');
    text += contents;
  }
  for (char** entry = environ; *entry; ++entry) {
    const std::string_view variable = *entry;
    for (std::string_view prefix : kDriverVariables) {
      if (variable.starts_with(prefix)) text += fmt::format("{}\n", variable);
    }
  }
  return text;
}

// A failure may have been the moment's, so it is forgotten sooner.
std::optional<Report> recall(const fs::path& path) {
  const std::optional<std::string> line = read_checked(path);
  std::optional<Report> report = line ? from_line(*line) : std::nullopt;
  if (!report) return std::nullopt;
  std::error_code ignored;
  const auto written = fs::last_write_time(path, ignored);
  const auto life = report->cards.empty() ? 1h : 24h;
  return written + life > fs::file_time_type::clock::now() ? report : std::nullopt;
}

Report only(Problem problem) { return {{}, {std::move(problem)}}; }

}  // namespace

fs::path installed_probe() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&installed_probe), &library);
  std::error_code ignored;
  return fs::canonical(library.dli_fname, ignored).parent_path() / "cyoffload-probe";
}

std::string to_line(const Report& report) {
  return nlohmann::json(report).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<Report> from_line(std::string_view line) {
  try {
    return nlohmann::json::parse(line).get<Report>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

Report probe(const Settings& settings, const std::string& kind,
             const std::vector<std::string>& libraries) {
  std::vector<std::string> command{settings.probe.string(), kind};
  command.insert(command.end(), libraries.begin(), libraries.end());
  const fs::path path = settings.cache / "drivers" / digest(circumstances(command));
  if (std::optional<Report> report = recall(path)) return *report;

  Answer answer;
  try {
    answer = ask_child(command, kReportDescriptor, settings.probe_timeout);
  } catch (const std::system_error& error) {
    return only({fmt::format("cannot list devices: {}.", error.what()),
                 "Let this process start that program, or reinstall cyoffload."});
  }
  const Report report =
      from_line(answer.line)
          .value_or(
              only({fmt::format("the driver {} {} while listing its devices.", libraries.front(),
                                answer.failure),
                    fmt::format("Update or remove that driver. To try it again at once, delete {}.",
                                path.string())}));
  write_checked(path, to_line(report));
  trim_folder(path.parent_path(), kRememberedBytes);
  return report;
}

}  // namespace cyoffload::device
