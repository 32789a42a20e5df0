#include "device/opencl/session.hpp"

namespace cyoffload::device::opencl {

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

Session::Session(const Card& card, cl_context given)
    : device(find_device(card)), api(api_of(device)) {
  const cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM, device_value<cl_context_properties>(device, CL_DEVICE_PLATFORM), 0};
  if (given) check(api.clRetainContext(given), "share a context");
  context.reset(given ? given
                      : create("open the device", api.clCreateContext, properties, 1, &device,
                               nullptr, nullptr));
  mapping_queue = make_queue();
  if (card.info.is_cpu) only_queue = make_queue();
}

QueueHandle Session::make_queue() const {
  if (only_queue) {
    require_drivers();
    check(api.clRetainCommandQueue(only_queue.get()), "create a queue");
    return QueueHandle(only_queue.get());
  }
  return QueueHandle(create("create a queue", api.clCreateCommandQueue, context.get(), device,
                            CL_QUEUE_PROFILING_ENABLE));
}

MemoryHandle Session::allocate(cl_mem_flags flags, int64_t bytes, const char* host) const {
  return MemoryHandle(create("allocate memory", api.clCreateBuffer, context.get(), flags, bytes,
                             const_cast<char*>(host)));
}

// Until a command has used the whole, NVIDIA's driver keeps a buffer's parts in the host's memory.
void Session::commit(cl_mem memory) const {
  check(
      api.clEnqueueMigrateMemObjects(mapping_queue.get(), 1, &memory,
                                     CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr),
      "allocate memory");
  check(api.clFinish(mapping_queue.get()), "allocate memory");
}

}  // namespace cyoffload::device::opencl
