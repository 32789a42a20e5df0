#include "api/process.hpp"

#include <fmt/format.h>

#include "array/copy.hpp"
#include "device/cuda/nvrtc.hpp"
#include "launch/launch.hpp"
#include "launch/lending.hpp"
#include "schedule/history.hpp"

namespace cyoffload::api {
namespace {

struct Process {
  Process(device::Settings given, Raise raise);

  const device::Settings settings;
  const Raise raise;
  device::Registry registry{settings};
  launch::Runtime runtime{
      launch::Options::from_environment(),
      [this](device::Backend backend) -> const device::Listing& { return registry.list(backend); },
      device::might_have_gpu};
  const cyoffload_table table;
};

// Never destroyed: daemon threads may launch until the process is gone.
Process* process = nullptr;

int32_t launch_region(cyoffload_region* region, cyoffload_call* call) noexcept try {
  return launch::launch(process->runtime, *region, *call);
} catch (const schedule::NoSuchDevice& error) {
  process->raise(error.what());
  return CYOFFLOAD_RAISED;
} catch (const std::exception& error) {
  if (launch::lent_to(*call).empty()) return CYOFFLOAD_SERIAL;
  process->raise(error.what());  // The original loop might find them stale.
  return CYOFFLOAD_RAISED;
}

int32_t copy_view(cyoffload_copy_site* site, cyoffload_call* call, const cyoffload_view* to,
                  const cyoffload_view* from) noexcept try {
  return array::copy_view(process->runtime, site, *call, *to, *from);
} catch (const schedule::NoSuchDevice& error) {
  process->raise(error.what());
  return CYOFFLOAD_RAISED;
} catch (const std::exception&) {
  return CYOFFLOAD_STOCK;
}

void finish_region(cyoffload_region*, cyoffload_call* call) noexcept try {
  launch::finish(process->runtime, *call);
} catch (const std::exception&) {
  // The loop has run, and only its record is lost.
}

void show_scope(cyoffload_scope* scope, int32_t ending) noexcept { launch::show(scope, ending); }

int32_t show_or_raise(cyoffload_scope* scope, int32_t ending) noexcept {
  const std::string loss = launch::show(scope, ending);
  return loss.empty() ? 0 : process->raise(loss.c_str());
}

Process::Process(device::Settings given, Raise raise)
    : settings(std::move(given)), raise(raise), table{sizeof(cyoffload_table),
                                                      runtime.watch.flag(),
                                                      launch_region,
                                                      finish_region,
                                                      show_scope,
                                                      launch::lending_table(raise),
                                                      show_or_raise,
                                                      copy_view} {}

device::Info host() {
  const int threads = runtime().pool.limit();
  return {.name = "cpu",
          .kind = "cpu",
          .description = fmt::format("{}, {} thread{}", schedule::processor_name(), threads,
                                     threads == 1 ? "" : "s")};
}

}  // namespace

const cyoffload_table* start(const std::vector<std::string>& package_folders, Raise raise) {
  if (!process) {
    process =
        new Process({.package_folders = {package_folders.begin(), package_folders.end()}}, raise);
  }
  return &process->table;
}

launch::Runtime& runtime() { return process->runtime; }

Survey survey() {
  runtime().check_options();
  Survey survey{{host()}, {}};
  for (const auto& [backend, kind] :
       {std::pair(device::Backend::Cuda, "cuda"), std::pair(device::Backend::OpenCL, "opencl")}) {
    const device::Listing& listing = process->registry.list(backend);
    for (const auto& device : listing.devices) survey.devices.push_back(device->info());
    for (const auto& [cause, cure] : listing.problems)
      survey.problems.push_back({kind, cause, cure});
  }
  return survey;
}

std::string compile_cuda(const std::string& source, int architecture) {
  const auto compiler = device::cuda::Compiler::find(process->settings.package_folders);
  if (!compiler) throw std::runtime_error("NVRTC was not found. Install cyoffload[cuda].");
  return compiler->compile({source}, architecture);
}

}  // namespace cyoffload::api

// threadpoolctl tells this library from others of its name by an exported symbol.
extern "C" [[gnu::visibility("default")]] const uint32_t cyoffload_interface_size =
    sizeof(cyoffload_table);
