// How much of the machine this process may use.
#pragma once

#include <sched.h>

#include <filesystem>
#include <optional>

namespace cyoffload::cpu {

// The process's affinity as it was before an OpenMP library bound its threads to one place each.
cpu_set_t allowed_processors();

// Lets the calling thread, and for good those that it starts, use all allowed processors.
class Unbound {
 public:
  Unbound();
  Unbound(const Unbound&) = delete;
  ~Unbound();

 private:
  std::optional<cpu_set_t> own_;
};

// The tightest CPU quota of the process's control group and those above it, in whole processors.
std::optional<int> quota(const std::filesystem::path& root = "/");

// The first number in OMP_NUM_THREADS, if that is positive.
std::optional<int> threads_from_environment();

}  // namespace cyoffload::cpu
