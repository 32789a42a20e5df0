#include <fmt/core.h>

#include <bit>

#include "device/cuda/cuda.hpp"
#include "device/cuda/driver.hpp"
#include "device/cuda/nvrtc.hpp"
#include "device/kernel_cache.hpp"
#include "device/lazy.hpp"

namespace cyoffload::device::cuda {
namespace {

constexpr unsigned kNonBlockingStream = 1;  // It does not wait for other libraries' default stream.
constexpr int kMaxThreadsOfFunction = 0;

// The card's primary context, which other libraries share. It is kept until the process ends.
class Session {
 public:
  explicit Session(const Card& card) : driver_(card.driver) {
    int device = 0;
    driver_.check(driver_.init(0), "start");
    driver_.check(driver_.device_at(&device, card.index), "find the card");
    if (driver_.uuid_of(device) != card.info.uuid) {
      throw Error(Fault::Lost,
                  "CUDA_VISIBLE_DEVICES has changed since the cards were listed.\n"
                  "Set it before the process starts.");
    }
    driver_.check(driver_.retain_primary_context(&context_, device), "open the card");
  }

  template <class Member, class... Arguments>
  void call(const char* action, Member function, Arguments... arguments) const {
    require_drivers();
    driver_.check(in_context(function, arguments...), action);
  }

  template <class Member, class Handle>
  void release(Member function, Handle handle) const {
    if (drivers_usable()) in_context(function, handle);
  }

 private:
  // Leaves the thread's current context as it was.
  template <class Member, class... Arguments>
  Result in_context(Member function, Arguments... arguments) const {
    if (const Result result = driver_.push_context(context_)) return result;
    const Result result = (driver_.*function)(arguments...);
    Context popped;
    driver_.pop_context(&popped);
    return result;
  }

  Driver driver_;
  Context context_ = nullptr;
};

template <class Handle, auto kRelease>
struct Owned {
  explicit Owned(const Session& session) : session(session) {}
  Owned(const Owned&) = delete;
  ~Owned() {
    if (handle) session.release(kRelease, handle);
  }

  const Session& session;
  Handle handle{};
};

struct CudaBuffer final : Buffer, Owned<Address, &Driver::free> {
  CudaBuffer(const Session& session, int64_t bytes) : Owned(session) {
    session.call("allocate device memory", &Driver::allocate, &handle, bytes);
  }
};

Address address_in(const Buffer& buffer, int64_t offset) {
  return static_cast<const CudaBuffer&>(buffer).handle + offset;
}

struct CudaPinned final : Pinned, Owned<void*, &Driver::free_pinned> {
  CudaPinned(const Session& session, int64_t bytes) : Owned(session) {
    session.call("allocate pinned memory", &Driver::allocate_pinned, &handle, bytes, 0);
  }
  char* data() const override { return static_cast<char*>(handle); }
};

struct CudaProgram final : Program, Owned<Module, &Driver::unload_module> {
  CudaProgram(const Session& session, const std::string& binary, const std::string& entry)
      : Owned(session) {
    session.call("load a kernel", &Driver::load_module, &handle, binary.data());
    session.call("find the kernel", &Driver::find_function, &function, handle, entry.c_str());
    session.call("describe a kernel", &Driver::function_attribute, &max_threads,
                 kMaxThreadsOfFunction, function);
  }
  int max_group_size() const override { return max_threads; }

  Function function = nullptr;
  int max_threads = 0;
};

struct CudaQueue final : Queue, Owned<Stream, &Driver::destroy_stream> {
  explicit CudaQueue(const Session& session) : Owned(session) {
    session.call("create a stream", &Driver::create_stream, &handle, kNonBlockingStream);
  }

  void upload(const Buffer& to, int64_t offset, const char* from, int64_t bytes) override {
    session.call("copy to the card", &Driver::upload, address_in(to, offset), from, bytes, handle);
  }

  void download(char* to, const Buffer& from, int64_t offset, int64_t bytes) override {
    session.call("copy from the card", &Driver::download, to, address_in(from, offset), bytes,
                 handle);
  }

  void fill(const Buffer& buffer, int64_t offset, int64_t bytes, uint8_t value) override {
    session.call("fill memory", &Driver::fill, address_in(buffer, offset), value, bytes, handle);
  }

  void launch(const Program& program, const compile::Shape& shape,
              std::span<const Argument> arguments) override {
    std::vector<uint64_t> values(arguments.size());
    std::vector<void*> pointers(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      const Argument& argument = arguments[i];
      values[i] = argument.buffer ? address_in(*argument.buffer, argument.offset)
                                  : std::bit_cast<uint64_t>(argument.scalar);
      pointers[i] = &values[i];
    }
    const auto& [groups, size] = shape;
    session.call("launch a kernel", &Driver::launch,
                 static_cast<const CudaProgram&>(program).function, groups[0], groups[1], groups[2],
                 size[0], size[1], size[2], 0, handle, pointers.data(), nullptr);
  }

  void wait() override { session.call("finish its work", &Driver::wait, handle); }
};

class CudaDevice final : public Device {
 public:
  CudaDevice(const Card& card, const std::filesystem::path& cache)
      : Device(card.info),
        card_(card),
        cache_(cache, fmt::format("{} sm_{}", card.compiler_version, card.architecture)) {}

  bool started() const override { return session_.started(); }

  std::unique_ptr<Buffer> allocate(int64_t bytes) override {
    return std::make_unique<CudaBuffer>(session(), bytes);
  }

  std::unique_ptr<Pinned> allocate_pinned(int64_t bytes) override {
    return std::make_unique<CudaPinned>(session(), bytes);
  }

  // It would mean registering the user's memory, which other libraries then cannot do.
  std::unique_ptr<Buffer> borrow(const char*, int64_t) override { return nullptr; }

  std::unique_ptr<Queue> make_queue() override { return std::make_unique<CudaQueue>(session()); }

  std::unique_ptr<Program> build(const Source& source) override {
    const DriverWork work;
    const Session& started = session();
    if (const std::optional<std::string> binary = cache_.find(source)) {
      return std::make_unique<CudaProgram>(started, *binary, source.entry);
    }
    const std::string binary = compiler_.get(card_.compiler).compile(source, card_.architecture);
    auto program = std::make_unique<CudaProgram>(started, binary, source.entry);
    cache_.store(source, binary);
    return program;
  }

 private:
  const Session& session() { return session_.get(card_); }

  Card card_;
  KernelCache cache_;
  Lazy<Session> session_;
  Lazy<Compiler> compiler_;
};

}  // namespace

std::unique_ptr<Device> open(const Card& card, const std::filesystem::path& cache) {
  return std::make_unique<CudaDevice>(card, cache);
}

}  // namespace cyoffload::device::cuda
