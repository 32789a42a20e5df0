// The part of the CUDA driver API that the runtime uses, so that it builds without the toolkit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace cyoffload::device::cuda {

using Result = int;
using Address = uint64_t;
using Context = struct ContextTag*;
using Stream = struct StreamTag*;
using Module = struct ModuleTag*;
using Function = struct FunctionTag*;

inline constexpr Result kOutOfMemory = 2, kStubLibrary = 34, kNoDevice = 100;

// The member's name, the library's symbol, and the parameters.
#define CYOFFLOAD_CUDA_FUNCTIONS(X)                                                               \
  X(init, cuInit, unsigned)                                                                       \
  X(version, cuDriverGetVersion, int*)                                                            \
  X(error_text, cuGetErrorString, Result, const char**)                                           \
  X(device_count, cuDeviceGetCount, int*)                                                         \
  X(device_at, cuDeviceGet, int*, int)                                                            \
  X(device_name, cuDeviceGetName, char*, int, int)                                                \
  X(device_uuid, cuDeviceGetUuid, unsigned char*, int)                                            \
  X(device_memory, cuDeviceTotalMem_v2, size_t*, int)                                             \
  X(device_attribute, cuDeviceGetAttribute, int*, int, int)                                       \
  X(retain_primary_context, cuDevicePrimaryCtxRetain, Context*, int)                              \
  X(push_context, cuCtxPushCurrent_v2, Context)                                                   \
  X(pop_context, cuCtxPopCurrent_v2, Context*)                                                    \
  X(allocate, cuMemAlloc_v2, Address*, size_t)                                                    \
  X(free, cuMemFree_v2, Address)                                                                  \
  X(allocate_pinned, cuMemHostAlloc, void**, size_t, unsigned)                                    \
  X(free_pinned, cuMemFreeHost, void*)                                                            \
  X(create_stream, cuStreamCreate, Stream*, unsigned)                                             \
  X(destroy_stream, cuStreamDestroy_v2, Stream)                                                   \
  X(wait, cuStreamSynchronize, Stream)                                                            \
  X(upload, cuMemcpyHtoDAsync_v2, Address, const void*, size_t, Stream)                           \
  X(download, cuMemcpyDtoHAsync_v2, void*, Address, size_t, Stream)                               \
  X(fill, cuMemsetD8Async, Address, unsigned char, size_t, Stream)                                \
  X(load_module, cuModuleLoadData, Module*, const void*)                                          \
  X(unload_module, cuModuleUnload, Module)                                                        \
  X(find_function, cuModuleGetFunction, Function*, Module, const char*)                           \
  X(function_attribute, cuFuncGetAttribute, int*, int, Function)                                  \
  X(launch, cuLaunchKernel, Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    unsigned, Stream, void**, void**)

struct Driver {
  explicit Driver(const std::string& library);

  // Throws an Error unless the result is success. `action` follows "cannot".
  void check(Result result, const char* action) const;

  std::string uuid_of(int device) const;

#define CYOFFLOAD_DECLARE(name, symbol, ...) Result (*name)(__VA_ARGS__);
  CYOFFLOAD_CUDA_FUNCTIONS(CYOFFLOAD_DECLARE)
#undef CYOFFLOAD_DECLARE
};

}  // namespace cyoffload::device::cuda
