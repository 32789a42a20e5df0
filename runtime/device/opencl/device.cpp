#include "device/kernel_cache.hpp"
#include "device/lazy.hpp"
#include "device/opencl/build.hpp"
#include "device/opencl/opencl.hpp"
#include "device/opencl/queue.hpp"

namespace cyoffload::device::opencl {
namespace {

template <class Handle>
Handle queue_value(cl_command_queue queue, cl_command_queue_info name) {
  Handle value = nullptr;
  check(api_of(queue).clGetCommandQueueInfo(queue, name, sizeof(void*), &value, nullptr),
        "describe a queue");
  return value;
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

// The device with no context yet, which may still become another library's.
struct Found {
  explicit Found(const Card& card) : device(find_device(card)) {}
  cl_device_id device;
};

class OpenClDevice final : public Device {
 public:
  OpenClDevice(const Card& card, KernelCache cache)
      : Device(card.info), card_(card), cache_(std::move(cache)) {}

  bool started() const override { return session_.started(); }

  std::unique_ptr<Buffer> allocate(int64_t bytes) override {
    MemoryHandle memory = session().allocate(CL_MEM_READ_WRITE, bytes);
    if (!info().shares_host_memory) session().commit(memory.get());
    return std::make_unique<OpenClBuffer>(std::move(memory), bytes);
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
    return opencl::build(session(), info(), cache_, source);
  }

  std::optional<Stream> recognise(void*, void* stream) override {
    require_drivers();
    const auto queue = static_cast<cl_command_queue>(stream);
    const auto device = queue_value<cl_device_id>(queue, CL_QUEUE_DEVICE);
    // The name comes first, so that no other vendor's driver is started.
    if (device_text(device, CL_DEVICE_NAME) != info().description ||
        device != found_.get(card_).device)
      return std::nullopt;
    check(api_of(queue).clRetainCommandQueue(queue), "share a queue");
    return Stream{queue, QueueHandle(queue)};
  }

  bool join(const Stream& stream) override {
    const auto context =
        queue_value<cl_context>(static_cast<cl_command_queue>(stream.handle), CL_QUEUE_CONTEXT);
    return session_.get(card_, context).context.get() == context;
  }

  std::unique_ptr<Device> twin() const override {
    return std::make_unique<OpenClDevice>(card_, cache_);
  }

 private:
  const Session& session() { return session_.get(card_); }

  Card card_;
  KernelCache cache_;
  Lazy<Found> found_;
  Lazy<Session> session_;
};

}  // namespace

std::unique_ptr<Device> open(const Card& card, const std::filesystem::path& cache) {
  // A driver for the CPU compiles a second time to give a binary, and has a cache of its own.
  return std::make_unique<OpenClDevice>(
      card, KernelCache(card.info.is_cpu ? "" : cache, card.info.identity));
}

}  // namespace cyoffload::device::opencl
