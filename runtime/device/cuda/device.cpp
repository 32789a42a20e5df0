#include <fmt/format.h>

#include <bit>
#include <map>

#include "device/cuda/cuda.hpp"
#include "device/cuda/nvrtc.hpp"
#include "device/cuda/program.hpp"
#include "device/cuda/queue.hpp"
#include "device/kernel_cache.hpp"
#include "device/lazy.hpp"

namespace cyoffload::device::cuda {
namespace {

constexpr int kPointerMemoryType = 2, kPointerCard = 9;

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
    if (source.handwritten) return build_handwritten(source);
    if (const std::optional<std::string> binary = cache_.find(source)) {
      return std::make_unique<CudaProgram>(load(started, *binary), source.entry);
    }
    const std::string binary = compiler_.get(card_.compiler).compile(source, card_.architecture);
    auto program = std::make_unique<CudaProgram>(load(started, binary), source.entry);
    cache_.store(source, binary);
    return program;
  }

  // Asking needs no context, so it starts none on the cards that do not have the memory.
  std::optional<Stream> recognise(void* memory, void* stream) override {
    const Driver& driver = driver_.get(card_.driver);
    constexpr int kAttributes[] = {kPointerMemoryType, kPointerCard};
    unsigned type = 0;
    int card = -1;
    void* answers[] = {&type, &card};
    const Result result = driver.pointer_attributes(std::size(kAttributes), kAttributes, answers,
                                                    std::bit_cast<Address>(memory));
    if (result != 0 || type == 0 || card != card_.index) return std::nullopt;
    return Stream{stream};
  }

 private:
  const Session& session() { return session_.get(card_); }

  std::unique_ptr<Program> build_handwritten(const Source& source) {
    const std::optional<std::string> entry = cache_.find(source);
    const Described described =
        entry ? unpack(*entry) : compiler_.get(card_.compiler).describe(source, card_.architecture);
    if (!entry) cache_.store(source, pack(described));
    return std::make_unique<CudaProgram>(module_for(source, described), described.signature);
  }

  // Live kernels of one source share its `__device__` variables. Only a template's instance that
  // the source does not name itself needs a module of its own.
  std::shared_ptr<const LoadedModule> module_for(Source source, const Described& described) {
    source.entry.clear();
    const std::lock_guard lock(modules_mutex_);
    std::erase_if(modules_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<const LoadedModule>& first = modules_[source];
    const std::shared_ptr<const LoadedModule> live = first.lock();
    if (live && has_kernel(*live, described.signature.symbol)) return live;
    std::shared_ptr<const LoadedModule> module = load(session(), described.binary);
    if (!live) first = module;
    return module;
  }

  Card card_;
  KernelCache cache_;
  Lazy<Session> session_;
  Lazy<Compiler> compiler_;
  Lazy<Driver> driver_;
  std::mutex modules_mutex_;
  std::map<Source, std::weak_ptr<const LoadedModule>> modules_;
};

}  // namespace

std::unique_ptr<Device> open(const Card& card, const std::filesystem::path& cache) {
  return std::make_unique<CudaDevice>(card, cache);
}

}  // namespace cyoffload::device::cuda
