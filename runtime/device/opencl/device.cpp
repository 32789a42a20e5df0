#include <fmt/core.h>

#include <utility>

#include "device/kernel_cache.hpp"
#include "device/lazy.hpp"
#include "device/opencl/driver.hpp"
#include "device/opencl/opencl.hpp"
#include "device/opencl/spinning_mutex.hpp"

namespace cyoffload::device::opencl {
namespace {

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

cl_device_id find_device(const Card& card) {
  const std::vector<cl_platform_id> platforms = platforms_of(card.driver);
  if (card.platform < std::ssize(platforms)) {
    const std::vector<cl_device_id> devices = devices_of(platforms[card.platform]);
    if (card.index < std::ssize(devices) &&
        device_text(devices[card.index], CL_DEVICE_NAME) == card.info.description) {
      return devices[card.index];
    }
  }
  throw Error(Fault::Lost, card.info.description + " has gone since it was listed.");
}

// A context for one device, so that its failure costs no other.
struct Session {
  explicit Session(const Card& card) : device(find_device(card)), api(api_of(device)) {
    const cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, device_value<cl_context_properties>(device, CL_DEVICE_PLATFORM), 0};
    context.reset(
        create("open the device", api.clCreateContext, properties, 1, &device, nullptr, nullptr));
    mapping_queue = make_queue();
    if (card.info.is_cpu) only_queue = make_queue();
  }

  QueueHandle make_queue() const {
    if (only_queue) {
      require_drivers();
      check(api.clRetainCommandQueue(only_queue.get()), "create a queue");
      return QueueHandle(only_queue.get());
    }
    return QueueHandle(
        create("create a queue", api.clCreateCommandQueue, context.get(), device, 0));
  }

  MemoryHandle allocate(cl_mem_flags flags, int64_t bytes, const char* host = nullptr) const {
    return MemoryHandle(create("allocate memory", api.clCreateBuffer, context.get(), flags, bytes,
                               const_cast<char*>(host)));
  }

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
  MemoryHandle memory;
  int64_t bytes;
};

cl_mem memory_of(const Buffer& buffer) {
  return static_cast<const OpenClBuffer&>(buffer).memory.get();
}

// Drivers pin a buffer that they allocate on the host. It stays mapped, and no kernel uses it.
class OpenClPinned final : public Pinned {
 public:
  OpenClPinned(const Session& session, int64_t bytes)
      : session_(session),
        memory_(session.allocate(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, bytes)),
        data_(create("map pinned memory", session.api.clEnqueueMapBuffer,
                     session.mapping_queue.get(), memory_.get(), CL_TRUE,
                     CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0, nullptr, nullptr)) {}

  ~OpenClPinned() override {
    if (!drivers_usable()) return;
    cl_command_queue queue = session_.mapping_queue.get();
    session_.api.clEnqueueUnmapMemObject(queue, memory_.get(), data_, 0, nullptr, nullptr);
    session_.api.clFinish(queue);
  }

  char* data() const override { return static_cast<char*>(data_); }

 private:
  const Session& session_;
  MemoryHandle memory_;
  void* data_;
};

struct OpenClProgram final : Program {
  OpenClProgram(const Session& session, cl_program program, const std::string& entry)
      : kernel(create("find the kernel", session.api.clCreateKernel, program, entry.c_str())) {
    check(session.api.clGetKernelWorkGroupInfo(kernel.get(), session.device,
                                               CL_KERNEL_WORK_GROUP_SIZE, sizeof max_threads,
                                               &max_threads, nullptr),
          "describe a kernel");
  }
  int max_group_size() const override { return static_cast<int>(max_threads); }

  KernelHandle kernel;
  size_t max_threads = 0;
};

class OpenClQueue final : public Queue {
 public:
  explicit OpenClQueue(const Session& session)
      : api_(session.api), enqueueing_(session.enqueueing), queue_(session.make_queue()) {}

  void upload(const Buffer& to, int64_t offset, const char* from, int64_t bytes) override {
    const auto turn = take_turn();
    enqueue("copy to the device", api_.clEnqueueWriteBuffer, memory_of(to), CL_FALSE, offset, bytes,
            from);
  }

  void download(char* to, const Buffer& from, int64_t offset, int64_t bytes) override {
    const auto turn = take_turn();
    enqueue("copy from the device", api_.clEnqueueReadBuffer, memory_of(from), CL_FALSE, offset,
            bytes, to);
  }

  void fill(const Buffer& buffer, int64_t offset, int64_t bytes, uint8_t value) override {
    const auto turn = take_turn();
    enqueue("fill memory", api_.clEnqueueFillBuffer, memory_of(buffer), &value, 1, offset, bytes);
  }

  void launch(const Program& program, const compile::Shape& shape,
              std::span<const Argument> arguments) override {
    size_t global[3], local[3];
    for (int axis = 0; axis < 3; ++axis) {
      local[axis] = shape.group_size[axis];
      global[axis] = shape.groups[axis] * local[axis];
    }
    const auto& built = static_cast<const OpenClProgram&>(program);
    const auto turn = take_turn();
    for (cl_uint index = 0; const Argument& argument : arguments) {
      set_argument(built.kernel.get(), index++, argument);
    }
    enqueue("launch a kernel", api_.clEnqueueNDRangeKernel, built.kernel.get(), 3, nullptr, global,
            local);
  }

  // Only a command's event tells whether it failed.
  void wait() override {
    require_drivers();
    const std::vector<MemoryHandle> parts = std::exchange(parts_, {});
    const std::vector<EventHandle> events = std::exchange(events_, {});
    check(api_.clFinish(queue_.get()), "finish its work");
    for (const EventHandle& event : events) {
      cl_int status = CL_COMPLETE;
      check(api_.clGetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                &status, nullptr),
            "finish its work");
      check(std::min(status, CL_SUCCESS), "finish its work");
    }
  }

 private:
  std::unique_lock<SpinningMutex> take_turn() {
    require_drivers();
    return std::unique_lock(enqueueing_);
  }

  template <class Function, class... Arguments>
  void enqueue(const char* action, Function function, Arguments... arguments) {
    cl_event event = nullptr;
    check(function(queue_.get(), arguments..., 0, nullptr, &event), action);
    events_.emplace_back(event);
    check(api_.clFlush(queue_.get()), action);
  }

  cl_mem part_of(const Argument& argument) {
    const auto& buffer = static_cast<const OpenClBuffer&>(*argument.buffer);
    if (argument.bytes == buffer.bytes) return buffer.memory.get();
    const cl_buffer_region region{static_cast<size_t>(argument.offset),
                                  static_cast<size_t>(argument.bytes)};
    return parts_
        .emplace_back(create("divide a buffer", api_.clCreateSubBuffer, buffer.memory.get(), 0,
                             CL_BUFFER_CREATE_TYPE_REGION, &region))
        .get();
  }

  void set_argument(cl_kernel kernel, cl_uint index, const Argument& argument) {
    const cl_mem memory = argument.buffer ? part_of(argument) : nullptr;
    check(memory ? api_.clSetKernelArg(kernel, index, sizeof memory, &memory)
                 : api_.clSetKernelArg(kernel, index, sizeof argument.scalar, &argument.scalar),
          "pass an argument");
  }

  const Api& api_;
  SpinningMutex& enqueueing_;
  QueueHandle queue_;
  std::vector<MemoryHandle> parts_;  // Both are of the commands since the last wait.
  std::vector<EventHandle> events_;
};

class OpenClDevice final : public Device {
 public:
  // A driver for the CPU compiles a second time to give a binary, and has a cache of its own.
  OpenClDevice(const Card& card, const std::filesystem::path& cache)
      : Device(card.info), card_(card), cache_(card.info.is_cpu ? "" : cache, card.info.identity) {}

  bool started() const override { return session_.started(); }

  std::unique_ptr<Buffer> allocate(int64_t bytes) override {
    return std::make_unique<OpenClBuffer>(session().allocate(CL_MEM_READ_WRITE, bytes), bytes);
  }

  std::unique_ptr<Pinned> allocate_pinned(int64_t bytes) override {
    return std::make_unique<OpenClPinned>(session(), bytes);
  }

  std::unique_ptr<Buffer> borrow(const char* host, int64_t bytes) override {
    if (!info().shares_host_memory) return nullptr;
    return std::make_unique<OpenClBuffer>(
        session().allocate(CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, bytes, host), bytes);
  }

  std::unique_ptr<Queue> make_queue() override { return std::make_unique<OpenClQueue>(session()); }

  std::unique_ptr<Program> build(const Source& source) override {
    const DriverWork work;
    ProgramHandle program = load_cached(source);
    if (!program) program = compile(source);
    return std::make_unique<OpenClProgram>(session(), program.get(), source.entry);
  }

 private:
  const Session& session() { return session_.get(card_); }

  // The source's own pragma decides about contraction.
  cl_int finish(const ProgramHandle& program) {
    const char* options = info().target.exact_floats
                              ? "-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
                              : "-cl-std=CL1.2 -w";
    const Session& open = session();
    return open.api.clBuildProgram(program.get(), 1, &open.device, options, nullptr, nullptr);
  }

  // Null also if the driver no longer takes the binary.
  ProgramHandle load_cached(const Source& source) {
    const std::optional<std::string> binary = cache_.find(source);
    if (!binary) return nullptr;
    const Session& open = session();
    const size_t size = binary->size();
    auto bytes = reinterpret_cast<const unsigned char*>(binary->data());
    ProgramHandle program(open.api.clCreateProgramWithBinary(open.context.get(), 1, &open.device,
                                                             &size, &bytes, nullptr, nullptr));
    return program && finish(program) == CL_SUCCESS ? std::move(program) : nullptr;
  }

  ProgramHandle compile(const Source& source) {
    const Session& open = session();
    const char* text = source.text.c_str();
    ProgramHandle program(create("start a build", open.api.clCreateProgramWithSource,
                                 open.context.get(), 1, &text, nullptr));
    const cl_int result = finish(program);
    if (result == CL_BUILD_PROGRAM_FAILURE) {
      const std::string log = text_from([&](size_t size, char* to, size_t* needed) {
        open.api.clGetProgramBuildInfo(program.get(), open.device, CL_PROGRAM_BUILD_LOG, size, to,
                                       needed);
      });
      throw Error(Fault::Build, fmt::format("the OpenCL compiler refused the kernel:\n{}", log));
    }
    check(result, "build a kernel");
    if (cache_.enabled()) store(source, program.get());
    return program;
  }

  void store(const Source& source, cl_program program) {
    const auto query = session().api.clGetProgramInfo;
    size_t size = 0;
    query(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr);
    std::string binary(size, '\0');
    char* bytes = binary.data();
    if (size && query(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr) == CL_SUCCESS) {
      cache_.store(source, binary);
    }
  }

  Card card_;
  KernelCache cache_;
  Lazy<Session> session_;
};

}  // namespace

std::unique_ptr<Device> open(const Card& card, const std::filesystem::path& cache) {
  return std::make_unique<OpenClDevice>(card, cache);
}

}  // namespace cyoffload::device::opencl
