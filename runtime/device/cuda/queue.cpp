#include "device/cuda/queue.hpp"

#include <bit>

#include "device/cuda/program.hpp"

namespace cyoffload::device::cuda {
namespace {

constexpr unsigned kNonBlockingStream = 1;  // It does not wait for other libraries' default stream.
constexpr unsigned kTimedEvent = 0, kUntimedEvent = 2;
constexpr uintptr_t kLastDefaultStream = 2;

Address address_in(const Buffer& buffer, int64_t offset) {
  return std::bit_cast<Address>(buffer.handle()) + offset;
}

RowCopy::End end_at(const Place& place, int64_t row = 0) {
  const int64_t offset = place.offset + row * place.pitch;
  const auto pitch = static_cast<size_t>(place.pitch);
  if (!place.buffer) return {.host = place.host + offset, .pitch = pitch};
  return {.memory = RowCopy::kDevice, .device = address_in(*place.buffer, offset), .pitch = pitch};
}

// A point in a stream. The driver keeps a destroyed event for as long as a stream waits for it.
struct Mark : Owned<Event, &Driver::destroy_event> {
  Mark(const Session& session, unsigned flags) : Owned(session) {
    session.call("create an event", &Driver::create_event, &handle, flags);
  }
  void record(StreamHandle stream) const {
    session.call("mark a stream", &Driver::record, handle, stream);
  }
};

struct CudaTiming final : Timing {
  explicit CudaTiming(const Session& session)
      : start(session, kTimedEvent), end(session, kTimedEvent) {}

  std::optional<double> seconds() const override {
    float milliseconds = 0;
    const Result result =
        end.session.attempt(&Driver::elapsed, &milliseconds, start.handle, end.handle);
    if (result == kNotReady) return std::nullopt;
    end.session.driver().check(result, "time a kernel");
    return 1e-3 * milliseconds;
  }

  Mark start, end;
};

class CudaQueue final : public Queue, Owned<StreamHandle, &Driver::destroy_stream> {
 public:
  explicit CudaQueue(const Session& session) : Owned(session) {
    session.call("create a stream", &Driver::create_stream, &handle, kNonBlockingStream);
  }

  void copy(const Place& to, const Place& from, int64_t bytes, int64_t rows) override {
    if (bytes == 0) return;
    if (rows > 1) {
      const RowCopy all{end_at(from), end_at(to), static_cast<size_t>(bytes),
                        static_cast<size_t>(rows)};
      // The driver may refuse a long pitch, or on the card any that it did not choose itself.
      const Result result = session.attempt(&Driver::copy_rows, &all, handle);
      if (result != kInvalidValue) return session.driver().check(result, "copy rows");
    }
    for (int64_t row = 0; row < rows; ++row) copy_run(end_at(to, row), end_at(from, row), bytes);
  }

  void fill(const Buffer& buffer, int64_t offset, int64_t bytes, uint8_t value) override {
    session.call("fill memory", &Driver::fill, address_in(buffer, offset), value, bytes, handle);
  }

  void launch(const Program& program, const compile::Shape& shape,
              std::span<const Argument> arguments) override {
    addresses_.resize(arguments.size());
    parameters_.clear();
    int64_t shared_bytes = 0;
    for (const Argument& argument : arguments) {
      if (argument.local) {
        shared_bytes += argument.bytes;
      } else if (argument.buffer) {
        Address& address = addresses_[parameters_.size()];
        address = address_in(*argument.buffer, argument.offset);
        parameters_.push_back(&address);
      } else {
        parameters_.push_back(argument.value ? argument.value : &argument.scalar);
      }
    }
    const auto& groups = shape.groups;
    const auto& size = shape.group_size;
    session.call("launch a kernel", &Driver::launch,
                 static_cast<const CudaProgram&>(program).function(), groups[0], groups[1],
                 groups[2], size[0], size[1], size[2], shared_bytes, handle,
                 const_cast<void**>(parameters_.data()), nullptr);
  }

  std::unique_ptr<Timing> launch_timed(const Program& program, const compile::Shape& shape,
                                       std::span<const Argument> arguments) override {
    auto timing = std::make_unique<CudaTiming>(session);
    timing->start.record(handle);
    launch(program, shape, arguments);
    timing->end.record(handle);
    return timing;
  }

  void wait() override { session.call("finish its work", &Driver::wait, handle); }

  Stream stream() const override { return {handle}; }

  // Each context has default streams of its own, and PyCUDA's context is not the primary one.
  void follow(const Stream& other) override {
    if (other.handle == handle) return;
    require_drivers();
    const Driver& driver = session.driver();
    const auto stream = static_cast<StreamHandle>(other.handle);
    const bool is_default = std::bit_cast<uintptr_t>(stream) <= kLastDefaultStream;
    Context context = nullptr;
    driver.check(
        is_default ? driver.current_context(&context) : driver.stream_context(stream, &context),
        "find a stream's context");
    if (context && context != session.context()) follow_in(session.within(context), stream);
    if (is_default || context == session.context()) follow_in(session, stream);
  }

 private:
  // An event is recorded in its stream's context, and a stream of any context may wait for it.
  void follow_in(const Session& owner, StreamHandle stream) {
    const Mark mark(owner, kUntimedEvent);
    mark.record(stream);
    session.call("order two streams", &Driver::wait_for_event, handle, mark.handle, 0);
  }

  void copy_run(const RowCopy::End& to, const RowCopy::End& from, int64_t bytes) {
    if (from.memory == RowCopy::kHost) {
      session.call("copy to the card", &Driver::upload, to.device, from.host, bytes, handle);
    } else if (to.memory == RowCopy::kHost) {
      session.call("copy from the card", &Driver::download, const_cast<void*>(to.host), from.device,
                   bytes, handle);
    } else {
      session.call("copy on the card", &Driver::copy, to.device, from.device, bytes, handle);
    }
  }

  // Of the latest launch, and kept so that a launch allocates nothing.
  std::vector<Address> addresses_;
  std::vector<const void*> parameters_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(const Session& session) {
  return std::make_unique<CudaQueue>(session);
}

}  // namespace cyoffload::device::cuda
