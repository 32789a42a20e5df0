#include <fmt/core.h>

#include <bit>

#include "device/cuda/cuda.hpp"
#include "device/cuda/nvrtc.hpp"
#include "device/cuda/program.hpp"
#include "device/cuda/queue.hpp"
#include "device/kernel_cache.hpp"
#include "device/lazy.hpp"

namespace cyoffload::device::cuda {
namespace {

struct OwnBuffer final : Buffer {
  OwnBuffer(const Session& session, int64_t bytes) : memory(session) {
    session.call("allocate device memory", &Driver::allocate, &memory.handle, bytes);
  }
  void* handle() const override { return std::bit_cast<void*>(memory.handle); }

  Owned<Address, &Driver::free> memory;
};

struct ForeignBuffer final : Buffer {
  explicit ForeignBuffer(void* address) : address(address) {}
  void* handle() const override { return address; }

  void* address;
};

struct CudaPinned final : Pinned, Owned<void*, &Driver::free_pinned> {
  CudaPinned(const Session& session, int64_t bytes) : Owned(session) {
    session.call("allocate pinned memory", &Driver::allocate_pinned, &handle, bytes, 0);
  }
  char* data() const override { return static_cast<char*>(handle); }
};

class CudaDevice final : public Device {
 public:
  CudaDevice(const Card& card, const std::filesystem::path& cache)
      : Device(card.info),
        card_(card),
        cache_(cache, fmt::format("{} sm_{}", card.compiler_version, card.architecture)) {}

  bool started() const override { return session_.started(); }

  std::unique_ptr<Buffer> allocate(int64_t bytes) override {
    return std::make_unique<OwnBuffer>(session(), bytes);
  }

  std::unique_ptr<Pinned> allocate_pinned(int64_t bytes) override {
    return std::make_unique<CudaPinned>(session(), bytes);
  }

  // It would mean registering the user's memory, which other libraries then cannot do.
  std::unique_ptr<Buffer> borrow(const char*, int64_t) override { return nullptr; }

  std::unique_ptr<Buffer> wrap(void* handle) override {
    return std::make_unique<ForeignBuffer>(handle);
  }

  std::unique_ptr<Queue> make_queue() override { return cuda::make_queue(session()); }

  std::unique_ptr<Program> build(const Source& source) override {
    const DriverWork work;
    const Session& started = session();
    if (const std::optional<std::string> binary = cache_.find(source)) {
      return std::make_unique<CudaProgram>(load(started, *binary), source.entry);
    }
    const std::string binary = compiler_.get(card_.compiler).compile(source, card_.architecture);
    auto program = std::make_unique<CudaProgram>(load(started, binary), source.entry);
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
