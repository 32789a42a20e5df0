// The part of the CUDA driver API that the runtime uses, so that it builds without the toolkit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace cyoffload::device::cuda {

using Result = int;
using Address = uint64_t;
using Context = struct ContextTag*;
using StreamHandle = struct StreamTag*;
using Event = struct EventTag*;
using Module = struct ModuleTag*;
using Function = struct FunctionTag*;

inline constexpr Result kInvalidValue = 1, kOutOfMemory = 2, kStubLibrary = 34, kNoDevice = 100,
                        kNotFound = 500, kNotReady = 600;

// Of a card.
enum Attribute {
  kMaxThreads = 1,
  kMaxGroupShape = 2,  // And the next two.
  kMaxGroups = 5,      // Likewise.
  kSharedMemory = 8,
  kWarpSize = 10,
  kClockKilohertz = 13,
  kMultiprocessors = 16,
  kKernelTimeout = 17,
  kIntegrated = 18,
  kComputeMode = 20,
  kMemoryKilohertz = 36,
  kBusBits = 37,
  kMajor = 75,
  kMinor = 76,
  kFloatToDoubleSpeed = 87,
  kSharedMemoryOnRequest = 97,
};

// CUDA_MEMCPY2D.
struct RowCopy {
  enum Memory : unsigned { kHost = 1, kDevice = 2 };
  struct End {
    size_t column = 0, row = 0;
    Memory memory = kHost;
    const void* host = nullptr;
    Address device = 0;
    void* array = nullptr;
    size_t pitch = 0;
  };
  End from, to;
  size_t bytes = 0, rows = 0;
};

// The member's name, the library's symbol, and the parameters. Every driver for CUDA 12 has these
// symbols, which is not so of cuEventElapsedTime_v2.
#define CYOFFLOAD_CUDA_FUNCTIONS(X)                                                               \
  X(init, cuInit, unsigned)                                                                       \
  X(version, cuDriverGetVersion, int*)                                                            \
  X(error_text, cuGetErrorString, Result, const char**)                                           \
  X(device_count, cuDeviceGetCount, int*)                                                         \
  X(device_at, cuDeviceGet, int*, int)                                                            \
  X(device_name, cuDeviceGetName, char*, int, int)                                                \
  X(device_uuid, cuDeviceGetUuid_v2, unsigned char*, int)                                         \
  X(device_memory, cuDeviceTotalMem_v2, size_t*, int)                                             \
  X(device_attribute, cuDeviceGetAttribute, int*, int, int)                                       \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, Context*, int)                              \
  X(push_context, cuCtxPushCurrent_v2, Context)                                                   \
  X(pop_context, cuCtxPopCurrent_v2, Context*)                                                    \
  X(synchronize, cuCtxSynchronize, void)                                                          \
  X(current_context, cuCtxGetCurrent, Context*)                                                   \
  X(stream_context, cuStreamGetCtx, StreamHandle, Context*)                                       \
  X(allocate, cuMemAlloc_v2, Address*, size_t)                                                    \
  X(free, cuMemFree_v2, Address)                                                                  \
  X(allocate_pinned, cuMemHostAlloc, void**, size_t, unsigned)                                    \
  X(free_pinned, cuMemFreeHost, void*)                                                            \
  X(create_stream, cuStreamCreate, StreamHandle*, unsigned)                                       \
  X(destroy_stream, cuStreamDestroy_v2, StreamHandle)                                             \
  X(wait, cuStreamSynchronize, StreamHandle)                                                      \
  X(upload, cuMemcpyHtoDAsync_v2, Address, const void*, size_t, StreamHandle)                     \
  X(download, cuMemcpyDtoHAsync_v2, void*, Address, size_t, StreamHandle)                         \
  X(copy, cuMemcpyDtoDAsync_v2, Address, Address, size_t, StreamHandle)                           \
  X(copy_rows, cuMemcpy2DAsync_v2, const RowCopy*, StreamHandle)                                  \
  X(pointer_attributes, cuPointerGetAttributes, unsigned, const int*, void**, Address)            \
  X(create_event, cuEventCreate, Event*, unsigned)                                                \
  X(destroy_event, cuEventDestroy_v2, Event)                                                      \
  X(record, cuEventRecord, Event, StreamHandle)                                                   \
  X(elapsed, cuEventElapsedTime, float*, Event, Event)                                            \
  X(wait_for_event, cuStreamWaitEvent, StreamHandle, Event, unsigned)                             \
  X(fill, cuMemsetD8Async, Address, unsigned char, size_t, StreamHandle)                          \
  X(load_module, cuModuleLoadData, Module*, const void*)                                          \
  X(unload_module, cuModuleUnload, Module)                                                        \
  X(find_function, cuModuleGetFunction, Function*, Module, const char*)                           \
  X(function_attribute, cuFuncGetAttribute, int*, int, Function)                                  \
  X(set_function_attribute, cuFuncSetAttribute, Function, int, int)                               \
  X(launch, cuLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, StreamHandle, void**, void**)

struct Driver {
  explicit Driver(const std::string& library);

  // Throws an Error unless the result is success. `action` follows "cannot".
  void check(Result result, const char* action) const;

  int attribute(int device, int which) const;
  std::string uuid_of(int device) const;

#define CYOFFLOAD_DECLARE(name, symbol, ...) Result (*name)(__VA_ARGS__);
  CYOFFLOAD_CUDA_FUNCTIONS(CYOFFLOAD_DECLARE)
#undef CYOFFLOAD_DECLARE
};

}  // namespace cyoffload::device::cuda
