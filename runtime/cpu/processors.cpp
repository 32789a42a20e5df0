#include "cpu/processors.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

namespace cyoffload::cpu {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> loaded_openmp_libraries() {
  std::vector<std::string> paths;
  const auto collect = [](dl_phdr_info* library, size_t, void* found) {
    const std::string name = fs::path(library->dlpi_name).filename();
    if (name.starts_with("libgomp") || name.starts_with("libomp") || name.starts_with("libiomp")) {
      static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
    }
    return 0;
  };
  dl_iterate_phdr(collect, &paths);
  return paths;
}

// An OpenMP library makes its places from the affinity that it found, before it binds any thread.
void add_places(const std::string& path, cpu_set_t& processors) {
  const std::unique_ptr<void, int (*)(void*)> library(dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD),
                                                      dlclose);
  if (!library) return;
  const auto places = reinterpret_cast<int (*)()>(dlsym(library.get(), "omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(dlsym(library.get(), "omp_get_place_num_procs"));
  const auto list =
      reinterpret_cast<void (*)(int, int*)>(dlsym(library.get(), "omp_get_place_proc_ids"));
  if (!places || !size || !list) return;
  for (int place = 0; place < places(); ++place) {
    std::vector<int> ids(size(place));
    list(place, ids.data());
    for (const int id : ids) CPU_SET(id, &processors);
  }
}

std::optional<int> quota_in(const fs::path& group) {
  double allowed = 0, period = 0;
  if (!(std::ifstream(group / "cpu.max") >> allowed >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> allowed;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (allowed <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(allowed / period));
}

}  // namespace

cpu_set_t allowed_processors() {
  cpu_set_t processors;
  CPU_ZERO(&processors);
  sched_getaffinity(getpid(), sizeof processors, &processors);
  if (getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY")) {
    for (const auto& path : loaded_openmp_libraries()) add_places(path, processors);
  }
  return processors;
}

Unbound::Unbound() {
  const cpu_set_t all = allowed_processors();
  cpu_set_t own;
  if (sched_getaffinity(0, sizeof own, &own) != 0 || CPU_EQUAL(&own, &all)) return;
  own_ = own;
  sched_setaffinity(0, sizeof all, &all);
}

Unbound::~Unbound() {
  if (own_) sched_setaffinity(0, sizeof *own_, &*own_);
}

std::optional<int> quota(const fs::path& root) {
  std::optional<int> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH. Version 2 of control groups names no controllers.
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      const auto found = quota_in(root / "sys/fs/cgroup" / controllers / group);
      if (found) tightest = std::min(*found, tightest.value_or(*found));
      if (group.empty()) break;
    }
  }
  return tightest;
}

std::optional<int> threads_from_environment() {
  const char* text = getenv("OMP_NUM_THREADS");
  const long threads = text ? std::strtol(text, nullptr, 10) : 0;
  if (threads <= 0) return std::nullopt;
  return static_cast<int>(std::min<long>(threads, CPU_SETSIZE));
}

}  // namespace cyoffload::cpu
