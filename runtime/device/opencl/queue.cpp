#include "device/opencl/queue.hpp"

#include <algorithm>
#include <deque>
#include <tuple>
#include <utility>

#include "device/opencl/program.hpp"

namespace cyoffload::device::opencl {
namespace {

// The host runs no further ahead than this, so that a queue that nobody waits for stays small.
constexpr size_t kMostInFlight = 1024;

cl_mem memory_of(const Buffer& buffer) { return static_cast<cl_mem>(buffer.handle()); }

// Only a command's event tells whether it failed.
bool has_ended(cl_event event) {
  cl_int status = CL_COMPLETE;
  check(api_of(event).clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                     &status, nullptr),
        "finish its work");
  check(std::min(status, CL_SUCCESS), "finish its work");
  return status == CL_COMPLETE;
}

class OpenClTiming final : public Timing {
 public:
  explicit OpenClTiming(cl_event event) {
    check(api_of(event).clRetainEvent(event), "time a kernel");
    event_.reset(event);
  }

  std::optional<double> seconds() const override {
    require_drivers();
    if (!has_ended(event_.get())) return std::nullopt;
    return 1e-9 * static_cast<double>(nanoseconds(CL_PROFILING_COMMAND_END) -
                                      nanoseconds(CL_PROFILING_COMMAND_START));
  }

 private:
  cl_ulong nanoseconds(cl_profiling_info moment) const {
    cl_ulong value = 0;
    check(api_of(event_.get())
              .clGetEventProfilingInfo(event_.get(), moment, sizeof value, &value, nullptr),
          "time a kernel");
    return value;
  }

  EventHandle event_;
};

// Where rows start, as the calls on rectangles take it: within a row, and then which row.
struct Corner {
  explicit Corner(const Place& place)
      : pitch(place.pitch), origin{place.offset % pitch, place.offset / pitch, 0} {}
  size_t pitch, origin[3];
};

Place row_of(Place place, int64_t row) {
  place.offset += row * place.pitch;
  return place;
}

class OpenClQueue final : public Queue {
 public:
  explicit OpenClQueue(const Session& session)
      : api_(session.api), enqueueing_(session.enqueueing), queue_(session.make_queue()) {}

  void copy(const Place& to, const Place& from, int64_t bytes, int64_t rows) override {
    if (bytes == 0 || rows == 0) return;
    const auto turn = take_turn();
    // NVIDIA's driver refuses a rectangle unless the buffer has a whole pitch for its last row.
    const auto ends_short = [&](const Place& place) {
      return place.buffer && place.offset + rows * place.pitch >
                                 static_cast<const OpenClBuffer*>(place.buffer)->bytes;
    };
    const int64_t together = rows > 1 && (ends_short(to) || ends_short(from)) ? rows - 1 : rows;
    together == 1 ? copy_run(to, from, bytes) : copy_rows(to, from, bytes, together);
    if (together < rows) copy_run(row_of(to, together), row_of(from, together), bytes);
  }

  void fill(const Buffer& buffer, int64_t offset, int64_t bytes, uint8_t value) override {
    if (bytes == 0) return;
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
    cl_kernel kernel = static_cast<const OpenClProgram&>(program).kernel();
    const auto turn = take_turn();
    std::vector<Part> parts;
    for (cl_uint index = 0; const Argument& argument : arguments) {
      check(set_argument(kernel, index++, argument, parts), "pass an argument");
    }
    enqueue("launch a kernel", api_.clEnqueueNDRangeKernel, kernel, shape.rank, nullptr, global,
            local);
    commands_.back().parts = std::move(parts);
  }

  std::unique_ptr<Timing> launch_timed(const Program& program, const compile::Shape& shape,
                                       std::span<const Argument> arguments) override {
    launch(program, shape, arguments);
    return std::make_unique<OpenClTiming>(commands_.back().event.get());
  }

  void wait() override {
    require_drivers();
    const cl_int finished = api_.clFinish(queue_.get());
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    for (const Command& command : std::exchange(commands_, {})) has_ended(command.event.get());
    if (failure) std::rethrow_exception(failure);
    check(finished, "finish its work");
  }

  Stream stream() const override { return {queue_.get()}; }

  // The other queue is flushed, or this one could wait for ever.
  void follow(const Stream& stream) override {
    const auto other = static_cast<cl_command_queue>(stream.handle);
    if (!other || other == queue_.get()) return;
    const auto turn = take_turn();
    cl_event marker = nullptr;
    check(api_.clEnqueueMarkerWithWaitList(other, 0, nullptr, &marker), "mark a queue");
    const EventHandle owner(marker);
    check(api_.clFlush(other), "mark a queue");
    check(api_.clEnqueueBarrierWithWaitList(queue_.get(), 1, &marker, nullptr), "order two queues");
  }

 private:
  struct Part {
    std::tuple<cl_mem, int64_t, int64_t> place;  // The buffer, the offset and the bytes.
    MemoryHandle memory;
  };
  struct Command {
    EventHandle event;
    std::vector<Part> parts;
  };

  std::unique_lock<SpinningMutex> take_turn() {
    require_drivers();
    if (commands_.size() >= kMostInFlight) retire_oldest();
    return std::unique_lock(enqueueing_);
  }

  // A failure is kept for `wait`, after which callers count on an idle queue.
  void retire_oldest() {
    cl_event event = commands_.front().event.get();
    try {
      while (!has_ended(event)) check(api_.clWaitForEvents(1, &event), "finish its work");
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    commands_.pop_front();
  }

  template <class Function, class... Arguments>
  void enqueue(const char* action, Function function, Arguments... arguments) {
    cl_event event = nullptr;
    check(function(queue_.get(), arguments..., 0, nullptr, &event), action);
    commands_.push_back({EventHandle(event), {}});
    check(api_.clFlush(queue_.get()), action);
  }

  void copy_run(const Place& to, const Place& from, int64_t bytes) {
    if (!from.buffer) {
      enqueue("copy to the device", api_.clEnqueueWriteBuffer, memory_of(*to.buffer), CL_FALSE,
              to.offset, bytes, from.host + from.offset);
    } else if (!to.buffer) {
      enqueue("copy from the device", api_.clEnqueueReadBuffer, memory_of(*from.buffer), CL_FALSE,
              from.offset, bytes, const_cast<char*>(to.host) + to.offset);
    } else {
      enqueue("copy on the device", api_.clEnqueueCopyBuffer, memory_of(*from.buffer),
              memory_of(*to.buffer), from.offset, to.offset, bytes);
    }
  }

  void copy_rows(const Place& to, const Place& from, size_t bytes, size_t rows) {
    const size_t region[] = {bytes, rows, 1};
    const Corner target(to), source(from);
    if (!from.buffer) {
      enqueue("copy to the device", api_.clEnqueueWriteBufferRect, memory_of(*to.buffer), CL_FALSE,
              target.origin, source.origin, region, target.pitch, 0, source.pitch, 0, from.host);
    } else if (!to.buffer) {
      enqueue("copy from the device", api_.clEnqueueReadBufferRect, memory_of(*from.buffer),
              CL_FALSE, source.origin, target.origin, region, source.pitch, 0, target.pitch, 0,
              const_cast<char*>(to.host));
    } else {
      enqueue("copy on the device", api_.clEnqueueCopyBufferRect, memory_of(*from.buffer),
              memory_of(*to.buffer), source.origin, target.origin, region, source.pitch, 0,
              target.pitch, 0);
    }
  }

  // A part of a part is made from the whole, as OpenCL divides a buffer only once.
  cl_mem part_of(const Argument& argument, std::vector<Part>& parts) const {
    const auto& buffer = static_cast<const OpenClBuffer&>(*argument.buffer);
    cl_mem memory = buffer.memory.get();
    // No size means all.
    if (argument.offset == 0 && (argument.bytes == 0 || argument.bytes == buffer.bytes))
      return memory;
    // A write through one of two sub-buffers that overlap is undefined, so equal parts share one.
    const std::tuple place(memory, argument.offset, argument.bytes);
    if (const auto same = std::ranges::find(parts, place, &Part::place); same != parts.end())
      return same->memory.get();
    const auto whole = memory_value<cl_mem>(memory, CL_MEM_ASSOCIATED_MEMOBJECT);
    const cl_buffer_region region{memory_value<size_t>(memory, CL_MEM_OFFSET) + argument.offset,
                                  static_cast<size_t>(argument.bytes)};
    MemoryHandle part(create("divide a buffer", api_.clCreateSubBuffer, whole ? whole : memory, 0,
                             CL_BUFFER_CREATE_TYPE_REGION, &region));
    return parts.emplace_back(Part{place, std::move(part)}).memory.get();
  }

  cl_int set_argument(cl_kernel kernel, cl_uint index, const Argument& argument,
                      std::vector<Part>& parts) const {
    if (argument.buffer) {
      cl_mem memory = part_of(argument, parts);
      return api_.clSetKernelArg(kernel, index, sizeof(cl_mem), &memory);
    }
    return argument.value || argument.local
               ? api_.clSetKernelArg(kernel, index, argument.bytes, argument.value)
               : api_.clSetKernelArg(kernel, index, sizeof argument.scalar, &argument.scalar);
  }

  const Api& api_;
  SpinningMutex& enqueueing_;
  QueueHandle queue_;
  std::deque<Command> commands_;  // Since the last wait.
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(const Session& session) {
  return std::make_unique<OpenClQueue>(session);
}

}  // namespace cyoffload::device::opencl
