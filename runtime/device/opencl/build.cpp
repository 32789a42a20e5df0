#include "device/opencl/build.hpp"

#include <fmt/format.h>

#include <charconv>

#include "device/opencl/describe.hpp"
#include "device/opencl/program.hpp"
#include "device/opencl/queue.hpp"

namespace cyoffload::device::opencl {
namespace {

constexpr int kPreludeLines = 2;

// NVIDIA's compiler ignores `#line` in its log.
std::string renumbered(std::string log) {
  constexpr std::string_view kPlace = "<kernel>:";
  for (size_t at = 0; (at = log.find(kPlace, at)) != std::string::npos; ++at) {
    int line = 0;
    const char* const start = log.data() + at;
    const char* const end =
        std::from_chars(start + kPlace.size(), log.data() + log.size(), line).ptr;
    if (line > kPreludeLines)
      log.replace(at, end - start, fmt::format("kernel.cl:{}", line - kPreludeLines));
  }
  return log;
}

class Builder {
 public:
  Builder(const Session& session, const Info& info, const Source& source)
      : session_(session),
        source_(source),
        options_(source.handwritten ? "-w -cl-kernel-arg-info" : "-cl-std=CL1.2 -w") {
    if (info.target.exact_floats) options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
  }

  // Null if the driver no longer takes the binary.
  ProgramHandle load(const std::string& binary) const {
    const size_t size = binary.size();
    auto bytes = reinterpret_cast<const unsigned char*>(binary.data());
    ProgramHandle program(session_.api.clCreateProgramWithBinary(
        session_.context.get(), 1, &session_.device, &size, &bytes, nullptr, nullptr));
    return program && finish(program) == CL_SUCCESS ? std::move(program) : nullptr;
  }

  ProgramHandle compile(const std::string& appendix = "") const {
    const std::string whole = prelude() + source_.text + appendix;
    const char* text = whole.c_str();
    ProgramHandle program(create("start a build", session_.api.clCreateProgramWithSource,
                                 session_.context.get(), 1, &text, nullptr));
    const cl_int result = finish(program);
    if (result == CL_BUILD_PROGRAM_FAILURE) {
      const std::string log = text_from([&](size_t size, char* to, size_t* needed) {
        session_.api.clGetProgramBuildInfo(program.get(), session_.device, CL_PROGRAM_BUILD_LOG,
                                           size, to, needed);
      });
      throw Error(Fault::Build, "the OpenCL compiler refused the kernel:\n" +
                                    (source_.handwritten ? renumbered(log) : log));
    }
    check(result, "build a kernel");
    return program;
  }

  Signature signature_of(cl_kernel kernel) const {
    const auto run = [&](const std::string& text, std::vector<int64_t>& numbers) {
      const OpenClProgram program(session_, compile(text).get(), kDescribingKernel);
      const auto bytes = static_cast<int64_t>(numbers.size() * sizeof(int64_t));
      auto* const host = reinterpret_cast<char*>(numbers.data());
      const OpenClBuffer buffer(
          session_.allocate(CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, host), bytes);
      const std::unique_ptr<Queue> queue = make_queue(session_);
      const Argument argument{&buffer, 0, bytes};
      queue->launch(program, {}, {&argument, 1});
      queue->download(host, buffer, 0, bytes);
      queue->wait();
    };
    return {source_.entry, parameters_of(kernel, run)};
  }

 private:
  // Generated source has a pragma of its own.
  std::string prelude() const {
    if (!source_.handwritten) return "";
    return fmt::format("#pragma OPENCL FP_CONTRACT {}\n#line 1 \"kernel.cl\"\n",
                       source_.contract ? "ON" : "OFF");
  }

  cl_int finish(const ProgramHandle& program) const {
    return session_.api.clBuildProgram(program.get(), 1, &session_.device, options_.c_str(),
                                       nullptr, nullptr);
  }

  const Session& session_;
  const Source& source_;
  std::string options_;
};

// Empty if the driver gives none, or if the context has several devices.
std::string binary_of(cl_program program) {
  const auto query = api_of(program).clGetProgramInfo;
  size_t size = 0;
  if (query(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS) return "";
  std::string binary(size, '\0');
  char* bytes = binary.data();
  const cl_int result = query(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr);
  return result == CL_SUCCESS ? binary : "";
}

}  // namespace

// A program made from a binary need not describe its parameters, so the cache keeps them too.
std::unique_ptr<Program> build(const Session& session, const Info& info, const KernelCache& cache,
                               const Source& source) {
  const Builder builder(session, info, source);
  const std::optional<std::string> entry = cache.find(source);
  Described described = entry ? unpack(*entry) : Described{};
  ProgramHandle handle = entry ? builder.load(described.binary) : nullptr;
  const bool fresh = !handle;
  if (fresh) handle = builder.compile();
  auto program = std::make_unique<OpenClProgram>(session, handle.get(), source.entry);
  if (fresh && source.handwritten) described.signature = builder.signature_of(program->kernel());
  if (fresh && cache.keeps(source)) {
    described.binary = binary_of(handle.get());
    if (!described.binary.empty()) cache.store(source, pack(described));
  }
  program->set_signature(std::move(described.signature));
  return program;
}

}  // namespace cyoffload::device::opencl
