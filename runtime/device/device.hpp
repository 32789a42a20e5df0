// What the runtime needs from a GPU. A back end is a folder that implements these classes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include "compile/kernel.hpp"

namespace cyoffload::device {

enum class Fault {
  Build,     // The compiler refused a kernel. The message holds its log.
  NoMemory,  // Less may work.
  Failed,    // One call failed, or the device could not be started. A later try may work.
  Lost,      // This process can never use the device again.
};

struct Error : std::runtime_error {
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault(fault) {}
  Fault fault;
};

// What is known of a device without starting it.
struct Info {
  std::string name;         // "cuda:0"
  std::string kind;         // "cuda" or "opencl"
  std::string description;  // The vendor's name for it.
  std::string identity;     // Equal for like hardware under a like driver: the key to its history.
  std::string uuid;         // Of this very card, if the driver tells.
  compile::Target target;
  int64_t memory = 0;
  int64_t max_buffer = 0;
  int64_t alignment = 256;         // Of the offset in an Argument.
  int64_t max_argument_bytes = 0;  // Of one kernel, in all.
  double clock_hz = 0;
  double memory_bandwidth = 0;       // In bytes a second, or 0 if the driver does not say.
  double float_to_double_speed = 0;  // How much faster `float` is, or 0 likewise.
  bool is_cpu = false;
  bool driven_by_cuda = false;  // An OpenCL device that is also listed as a CUDA device.
  bool shares_host_memory = false;
  bool has_watchdog = false;  // It drives a display, and kills kernels after a few seconds.
};

class Buffer {
 public:
  virtual ~Buffer() = default;
  virtual void* handle() const = 0;  // For other libraries: CUDA's address, or the `cl_mem`.
};

// Host memory that the device can copy at full speed.
class Pinned {
 public:
  virtual ~Pinned() = default;
  virtual char* data() const = 0;
};

struct Source {
  std::string text;
  std::string entry = compile::kKernelName;
  bool contract = false;     // Whether multiplications and additions may be fused.
  bool handwritten = false;  // By a user, in any dialect that the device takes.

  auto operator<=>(const Source&) const = default;
};

// What a built kernel uses and allows.
struct Limits {
  int max_group_size = 0;
  int group_multiple = 1;  // Threads run in bunches of this many.
  std::array<int64_t, 3> max_group_shape{}, max_groups{};
  std::array<int64_t, 3> required_group_shape{};  // Zeros if the kernel names none.
  int registers = 0;                              // Of a thread, or 0 if the driver does not say.
  int64_t private_bytes = 0;                      // Of a thread.
  int64_t local_bytes = 0;                        // Of a group, as the kernel declares them.
  int64_t max_local_bytes = 0;                    // Those and the arguments' together.
};

struct Signature;

// A built kernel. Any number of threads may launch it at once.
class Program {
 public:
  virtual ~Program() = default;
  virtual const Limits& limits() const = 0;
  virtual const Signature* signature() const { return nullptr; }  // Of a handwritten kernel.

  int max_group_size() const { return limits().max_group_size; }
};

// Part of a buffer, a value, local memory or, if it is none of those, an 8-byte scalar.
struct Argument {
  const Buffer* buffer = nullptr;
  int64_t offset = 0, bytes = 0;
  cyoffload_slot scalar{};
  const void* value = nullptr;  // Read before `launch` returns.
  bool local = false;           // On CUDA it is no parameter, but adds to `extern __shared__`.
};

inline Argument scalar(int64_t value) { return {.scalar = {.i = value}}; }

// One end of a copy: in a buffer or, when `buffer` is null, on the host.
struct Place {
  const Buffer* buffer = nullptr;
  int64_t offset = 0;
  const char* host = nullptr;
  int64_t pitch = 0;  // From one row to the next: at least a row's bytes, if there are several.
};

// A queue as other libraries know it: a `CUstream` or a `cl_command_queue`.
struct Stream {
  void* handle = nullptr;       // CUDA's default streams mean ours and the current context's.
  std::shared_ptr<void> owner;  // Keeps it alive, where the driver counts references.
};

// How long one kernel ran, by the device's clock.
class Timing {
 public:
  virtual ~Timing() = default;
  virtual std::optional<double> seconds() const = 0;  // Nothing until it ends. Never waits.
};

// Commands run in order, in the background, and may report a failure only at `wait`. Their memory
// must outlive them. One thread at a time may use a queue.
class Queue {
 public:
  virtual ~Queue() = default;
  // `rows` runs of `bytes` each. At least one end is a buffer, and the ends do not overlap.
  virtual void copy(const Place& to, const Place& from, int64_t bytes, int64_t rows) = 0;
  virtual void fill(const Buffer& buffer, int64_t offset, int64_t bytes, uint8_t value) = 0;
  virtual void launch(const Program& program, const compile::Shape& shape,
                      std::span<const Argument> arguments) = 0;
  virtual std::unique_ptr<Timing> launch_timed(const Program& program, const compile::Shape& shape,
                                               std::span<const Argument> arguments) = 0;
  virtual void wait() = 0;

  // The other stream is of this device: another library's, or another queue's. The host goes on.
  virtual Stream stream() const = 0;
  virtual void follow(const Stream& other) = 0;  // Our later commands wait for its earlier ones.

  void upload(const Buffer& to, int64_t offset, const char* from, int64_t bytes) {
    copy({&to, offset}, {.host = from}, bytes, 1);
  }
  void download(char* to, const Buffer& from, int64_t offset, int64_t bytes) {
    copy({.host = to}, {&from, offset}, bytes, 1);
  }
};

// Any thread may call these. The first call starts the driver, which can take 300 ms. Every
// failure is an Error. A device must outlive what it makes.
class Device {
 public:
  explicit Device(Info info) : info_(std::move(info)) {}
  virtual ~Device() = default;

  const Info& info() const { return info_; }
  virtual bool started() const = 0;

  virtual std::unique_ptr<Buffer> allocate(int64_t bytes) = 0;
  virtual std::unique_ptr<Pinned> allocate_pinned(int64_t bytes) = 0;
  // A buffer that kernels may only read, and that is the host's memory itself. Null if the device
  // cannot do that. Borrowed memory must not overlap.
  virtual std::unique_ptr<Buffer> borrow(const char* host, int64_t bytes) = 0;
  // Another library's memory on this device, by its handle. It is never freed from here.
  virtual std::unique_ptr<Buffer> wrap(void* handle) = 0;
  virtual std::unique_ptr<Queue> make_queue() = 0;
  virtual std::unique_ptr<Program> build(const Source& source) = 0;  // Through the kernel cache.

  // Another library's stream, if that and its memory are on this device. CUDA goes by the memory,
  // and OpenCL by the stream.
  virtual std::optional<Stream> recognise(void* /*memory*/, void* /*stream*/) { return {}; }
  // Whether it can use the memory of a recognised stream's context. One that has not started takes
  // that context for its own.
  virtual bool join(const Stream&) { return true; }
  // The same hardware, not yet started, to join a context that this one cannot.
  virtual std::unique_ptr<Device> twin() const { return nullptr; }

 private:
  Info info_;
};

}  // namespace cyoffload::device
