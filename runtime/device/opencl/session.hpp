#pragma once

#include "device/opencl/driver.hpp"
#include "device/opencl/spinning_mutex.hpp"
#include "device/probe.hpp"
#include "device/process.hpp"

namespace cyoffload::device::opencl {

template <auto kRelease>
struct Release {
  template <class Handle>
  void operator()(Handle handle) const {
    if (drivers_usable()) (api_of(handle).*kRelease)(handle);
  }
};
using ContextHandle = std::unique_ptr<_cl_context, Release<&Api::clReleaseContext>>;
using QueueHandle = std::unique_ptr<_cl_command_queue, Release<&Api::clReleaseCommandQueue>>;
using MemoryHandle = std::unique_ptr<_cl_mem, Release<&Api::clReleaseMemObject>>;
using ProgramHandle = std::unique_ptr<_cl_program, Release<&Api::clReleaseProgram>>;
using KernelHandle = std::unique_ptr<_cl_kernel, Release<&Api::clReleaseKernel>>;
using EventHandle = std::unique_ptr<_cl_event, Release<&Api::clReleaseEvent>>;

// For the calls that return what they make, and put their result in a last parameter.
template <class Function, class... Arguments>
auto create(const char* action, Function function, Arguments... arguments) {
  require_drivers();
  cl_int result = CL_SUCCESS;
  const auto made = function(arguments..., &result);
  check(result, action);
  return made;
}

// Starts the card's driver.
cl_device_id find_device(const Card& card);

// A context for one device, so that its failure costs no other; or another library's context.
struct Session {
  explicit Session(const Card& card, cl_context given = nullptr);

  QueueHandle make_queue() const;
  MemoryHandle allocate(cl_mem_flags flags, int64_t bytes, const char* host = nullptr) const;
  // Gives a new buffer its place on the device.
  void commit(cl_mem memory) const;

  cl_device_id device;
  const Api& api;
  ContextHandle context;
  QueueHandle mapping_queue;
  // A CPU gains nothing from two kernels at once, and PoCL can abort if their sizes differ.
  QueueHandle only_queue;
  // A kernel object holds one set of arguments, and threads that meet in the driver go to sleep.
  mutable SpinningMutex enqueueing;
};

struct OpenClBuffer final : Buffer {
  OpenClBuffer(MemoryHandle memory, int64_t bytes) : memory(std::move(memory)), bytes(bytes) {}
  void* handle() const override { return memory.get(); }

  MemoryHandle memory;
  int64_t bytes;
};

}  // namespace cyoffload::device::opencl
