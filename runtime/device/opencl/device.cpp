#include <fmt/core.h>

#include "device/kernel_cache.hpp"
#include "device/lazy.hpp"
#include "device/opencl/opencl.hpp"
#include "device/opencl/program.hpp"
#include "device/opencl/queue.hpp"

namespace cyoffload::device::opencl {
namespace {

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

  std::unique_ptr<Buffer> wrap(void* handle) override {
    const auto memory = static_cast<cl_mem>(handle);
    check(session().api.clRetainMemObject(memory), "share a buffer");
    return std::make_unique<OpenClBuffer>(MemoryHandle(memory),
                                          memory_value<size_t>(memory, CL_MEM_SIZE));
  }

  std::unique_ptr<Queue> make_queue() override { return opencl::make_queue(session()); }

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
