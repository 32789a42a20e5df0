// A CUDA driver with one card whose memory is the host's, and whose kernels do nothing. It aborts
// when called against the real one's rules. CUDA_FAKE_INIT, _VERSION and _MAJOR change its answers.
#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace {

constexpr int kNotSupported = 801, kDeviceMemory = 2;

int primary_context;
pid_t started_in = 0;
bool unloading = false;
thread_local void* contexts[8];
thread_local int depth = 0;

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value ? std::atoi(value) : otherwise;
}

int require_process() {
  if (unloading || started_in != getpid()) std::abort();
  return 0;
}

int require_context() {
  if (depth == 0 || contexts[depth - 1] != &primary_context) std::abort();
  return require_process();
}

template <class T>
int give(T* result, T value) {
  *result = value;
  return require_process();
}

int copy(void* to, const void* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return require_context();
}

int allocate(void** memory, size_t bytes) {
  *memory = bytes > size_t{1} << 30 ? nullptr : std::malloc(bytes);
  return *memory ? require_context() : 2;
}

int release(void* memory) {
  std::free(memory);
  return require_context();
}

}  // namespace

extern "C" {

int cuInit(unsigned) {
  if (!started_in) std::atexit([] { unloading = true; });
  started_in = getpid();
  return setting("CUDA_FAKE_INIT", 0);
}
int cuGetExportTable() { return kNotSupported; }  // NVRTC asks.
int cuDriverGetVersion(int* version) { return give(version, setting("CUDA_FAKE_VERSION", 13000)); }
int cuGetErrorString(int, const char** text) { return give(text, "a fake error"); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device, int index) { return give(device, index); }
int cuDeviceGetName(char* name, int size, int) { return !std::strncpy(name, "Fake card", size); }
int cuDeviceGetUuid_v2(char* uuid, int) { return !std::memset(uuid, 7, 16); }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return give(bytes, size_t{1} << 30); }
int cuDeviceGetAttribute(int* value, int which, int) {
  return give(value, which == 75 ? setting("CUDA_FAKE_MAJOR", 8) : which == 1 ? 1024 : 0);
}
int cuDevicePrimaryCtxRetain(void** context, int) {
  return give<void*>(context, &primary_context) + setting("CUDA_FAKE_RETAIN", 0);
}
int cuCtxPushCurrent_v2(void* context) { return give(&contexts[depth++], context); }
int cuCtxPopCurrent_v2(void** context) { return give(context, contexts[--depth]); }
int cuCtxGetCurrent(void** context) { return give(context, depth ? contexts[depth - 1] : nullptr); }
int cuMemAlloc_v2(void** memory, size_t bytes) { return allocate(memory, bytes); }
int cuMemHostAlloc(void** memory, size_t bytes, unsigned) { return allocate(memory, bytes); }
int cuMemFree_v2(void* memory) { return release(memory); }
int cuMemFreeHost(void* memory) { return release(memory); }
int cuStreamCreate(void** stream, unsigned) { return allocate(stream, 1); }
int cuStreamDestroy_v2(void* stream) { return release(stream); }
int cuStreamSynchronize(void*) { return require_context() + setting("CUDA_FAKE_WAIT", 0); }
int cuMemcpyHtoDAsync_v2(void* to, void* from, size_t n, void*) { return copy(to, from, n); }
int cuMemcpyDtoHAsync_v2(void* to, void* from, size_t n, void*) { return copy(to, from, n); }
int cuMemsetD8Async(void* to, unsigned char value, size_t bytes, void*) {
  std::memset(to, value, bytes);
  return require_context();
}
int cuModuleLoadData(void** module, const void* image) {
  return std::memcmp(image, "\177ELF", 4) == 0 ? allocate(module, 1) : 200;
}
int cuModuleUnload(void* module) { return release(module); }
int cuModuleGetFunction(void** function, void* module, const char*) {
  return give(function, module);
}
int cuFuncGetAttribute(int* value, int, void*) { return give(value, 1024); }
int cuFuncSetAttribute() { return require_context(); }
int cuLaunchKernel() { return require_context(); }
int cuMemcpyDtoDAsync_v2(void* to, void* from, size_t n, void*) { return copy(to, from, n); }
int cuMemcpy2DAsync_v2() { return kNotSupported; }
int cuPointerGetAttributes(unsigned, const int*, int** type_and_card) {
  return give(type_and_card[0], kDeviceMemory) + give(type_and_card[1], 0);
}
int cuEventCreate(void** event, unsigned) { return allocate(event, 1); }
int cuEventDestroy_v2(void* event) { return release(event); }
int cuEventRecord() { return require_context(); }
int cuEventElapsedTime(float* milliseconds, void*, void*) { return give(milliseconds, 1.0F); }
int cuStreamGetCtx(void*, void** context) { return give<void*>(context, &primary_context); }
int cuCtxSynchronize() { return require_context(); }
int cuStreamWaitEvent() { return require_context(); }
}
