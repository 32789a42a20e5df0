#include "device/cuda/nvrtc.hpp"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "device/cuda/describe.hpp"
#include "device/files.hpp"
#include "device/library.hpp"
#include "device/process.hpp"

namespace cyoffload::device::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int kCompilerOutOfMemory = 1;

// NVRTC loads its built-ins by name alone, which fails in a folder that the loader does not search.
void load_builtins_beside(const fs::path& library) {
  for (const fs::path& file : files_in(library.parent_path())) {
    if (file.filename().string().starts_with("libnvrtc-builtins.so.")) Library{file.string()};
  }
}

// NVRTC lifts the process's limit on stacks while it compiles, and a child that starts meanwhile
// keeps that. Only the main thread's stack can grow, so no other gains from it.
std::vector<std::string> options_for(const Source& source, int architecture) {
  return {fmt::format("--gpu-architecture=sm_{}", architecture),
          fmt::format("--fmad={}", source.contract),
          fmt::format("--modify-stack-limit={}", syscall(SYS_gettid) == getpid())};
}

}  // namespace

std::vector<std::string> nvrtc_candidates(const std::vector<fs::path>& package_folders) {
  std::vector<fs::path> folders;
  for (const fs::path& packages : package_folders) {
    folders.push_back(packages / "nvidia/cu13/lib");
    folders.push_back(packages / "nvidia/cuda_nvrtc/lib");
  }
  folders.push_back(fs::path(environment("CONDA_PREFIX")) / "lib");
  folders.push_back(fs::path(environment("CUDA_HOME")) / "lib64");
  folders.push_back(fs::path(environment("CUDA_PATH")) / "lib64");
  folders.push_back("/usr/local/cuda/lib64");

  const char* const names[] = {"libnvrtc.so.13", "libnvrtc.so.12"};
  std::vector<std::string> candidates;
  for (const fs::path& folder : folders) {
    for (const char* name : names) {
      std::error_code ignored;
      if (folder.is_absolute() && fs::exists(folder / name, ignored)) {
        candidates.push_back(folder / name);
      }
    }
  }
  candidates.insert(candidates.end(), std::begin(names), std::end(names));
  return candidates;
}

Compiler::Compiler(const std::string& library)
    : headers_(fs::path(library).parent_path().parent_path() / "include") {
  const Library loaded(library);
#define CYOFFLOAD_BIND(name, symbol, ...) loaded.bind(name, #symbol);
  CYOFFLOAD_NVRTC_FUNCTIONS(CYOFFLOAD_BIND)
#undef CYOFFLOAD_BIND
  load_builtins_beside(library);
}

std::optional<Compiler> Compiler::find(const std::vector<fs::path>& package_folders) {
  for (const std::string& library : nvrtc_candidates(package_folders)) {
    try {
      return Compiler(library);
    } catch (const Error&) {
      continue;
    }
  }
  return std::nullopt;
}

std::pair<int, int> Compiler::version() const {
  std::pair<int, int> version;
  version_(&version.first, &version.second);
  return version;
}

std::vector<int> Compiler::architectures() const {
  int count = 0;
  architecture_count_(&count);
  std::vector<int> architectures(count);
  architectures_(architectures.data());
  return architectures;
}

std::string Compiler::compile(const Source& source, int architecture) const {
  return run(source.text, options_for(source, architecture), {});
}

Described Compiler::describe(const Source& source, int architecture) const {
  std::vector<std::string> options = options_for(source, architecture);
  options.emplace_back("--disable-warnings");
  if (headers_.is_absolute()) {
    for (const fs::path& folder : {headers_, headers_ / "cccl"})
      options.push_back("--include-path=" + folder.string());
  }
  std::string names[] = {source.entry, describing_expression(source.entry)};
  std::string binary = run(kDescribingPrelude + source.text, std::move(options), names);
  return {{names[0], parameters_in(names[1])}, std::move(binary)};
}

std::string Compiler::run(const std::string& text, std::vector<std::string> options,
                          std::span<std::string> names) const {
  Unit unit = nullptr;
  if (create_(&unit, text.c_str(), "kernel.cu", 0, nullptr, nullptr) != 0) {
    throw Error(Fault::Failed, "NVRTC cannot start a compilation.");
  }
  const std::unique_ptr<Unit, int (*)(Unit*)> owner(&unit, destroy_);
  const auto fetch = [&](auto size_of, auto copy) {
    size_t size = 0;
    size_of(unit, &size);
    std::string bytes(size, '\0');
    copy(unit, bytes.data());
    return bytes;
  };

  for (const std::string& name : names) add_name_(unit, name.c_str());
  std::vector<const char*> words(options.size());
  std::ranges::transform(options, words.begin(), &std::string::c_str);
  const int result = compile_(unit, static_cast<int>(words.size()), words.data());
  if (result == kCompilerOutOfMemory) throw Error(Fault::NoMemory, "NVRTC ran out of memory.");
  if (result != 0) {
    const std::string log = fetch(log_size_, log_).c_str();
    if (log.starts_with("__nv_name_map")) {
      throw Error(Fault::Build, fmt::format("the source has no single kernel named '{}':\n{}",
                                            names[0], log.substr(0, log.find('\n'))));
    }
    throw Error(Fault::Build, "NVRTC refused the kernel:\n" + log);
  }
  for (std::string& name : names) {
    const char* mangled = nullptr;
    if (mangled_name_(unit, name.c_str(), &mangled) != 0)
      throw Error(Fault::Build, fmt::format("'{}' does not name a kernel.", names[0]));
    name = mangled;
  }
  return fetch(binary_size_, binary_);
}

}  // namespace cyoffload::device::cuda
