// Wraps a real device, to watch its calls and make them fail.
#pragma once

#include <atomic>
#include <functional>
#include <limits>
#include <mutex>
#include <string_view>

#include "device/device.hpp"

namespace cyoffload::testing {

class FaultyDevice final : public device::Device {
 public:
  explicit FaultyDevice(Device& real) : FaultyDevice(real, real.info()) {}
  FaultyDevice(Device& real, device::Info info) : Device(std::move(info)), real_(real) {}

  // Called with the name of each call, by one thread at a time. It may throw.
  std::function<void(std::string_view)> on_call = [](std::string_view) {};
  // If set, the time that the kernel seems to take.
  std::function<double(const compile::Shape&)> seconds_of;
  std::optional<device::Source> stand_in;  // Built in place of every source, for speed.
  int64_t free_memory = std::numeric_limits<int64_t>::max();
  int group_limit = std::numeric_limits<int>::max();
  std::atomic<int64_t> memory_in_use{0}, peak_memory{0}, uploaded{0}, borrowed{0}, last_threads{0};
  std::atomic<int> launches{0}, builds{0}, largest_group{0};

  bool started() const override { return real_.started(); }

  std::unique_ptr<device::Buffer> allocate(int64_t bytes) override {
    announce("allocate");
    if (memory_in_use + bytes > free_memory) throw device::Error(device::Fault::NoMemory, "full");
    return std::make_unique<CountedBuffer>(*this, real_.allocate(bytes), bytes);
  }

  std::unique_ptr<device::Pinned> allocate_pinned(int64_t bytes) override {
    announce("allocate_pinned");
    return real_.allocate_pinned(bytes);
  }

  std::unique_ptr<device::Buffer> borrow(const char* host, int64_t bytes) override {
    announce("borrow");
    auto buffer = real_.borrow(host, bytes);
    if (!buffer) return nullptr;
    borrowed += bytes;
    return std::make_unique<CountedBuffer>(*this, std::move(buffer), 0);
  }

  std::unique_ptr<device::Buffer> wrap(void* handle) override {
    announce("wrap");
    return std::make_unique<CountedBuffer>(*this, real_.wrap(handle), 0);
  }

  std::unique_ptr<device::Queue> make_queue() override {
    announce("make_queue");
    return std::make_unique<WatchedQueue>(*this, real_.make_queue());
  }

  std::unique_ptr<device::Program> build(const device::Source& source) override {
    ++builds;
    announce("build");
    return std::make_unique<LimitedProgram>(real_.build(stand_in.value_or(source)), group_limit);
  }

 private:
  void announce(std::string_view call) {
    const std::lock_guard lock(mutex_);
    on_call(call);
  }

  struct GivenTiming final : device::Timing {
    explicit GivenTiming(double given) : given(given) {}
    std::optional<double> seconds() const override { return given; }
    double given;
  };

  struct CountedBuffer final : device::Buffer {
    CountedBuffer(FaultyDevice& owner, std::unique_ptr<Buffer> real, int64_t bytes)
        : owner(owner), real(std::move(real)), bytes(bytes) {
      owner.peak_memory = std::max<int64_t>(owner.peak_memory, owner.memory_in_use += bytes);
    }
    ~CountedBuffer() override { owner.memory_in_use -= bytes; }
    void* handle() const override { return real->handle(); }

    FaultyDevice& owner;
    std::unique_ptr<Buffer> real;
    int64_t bytes;
  };

  static const device::Buffer& unwrap(const device::Buffer& buffer) {
    return *static_cast<const CountedBuffer&>(buffer).real;
  }

  static device::Place unwrap(device::Place place) {
    if (place.buffer) place.buffer = &unwrap(*place.buffer);
    return place;
  }

  struct LimitedProgram final : device::Program {
    LimitedProgram(std::unique_ptr<Program> built, int limit)
        : real(std::move(built)), lowered(real->limits()) {
      lowered.max_group_size = std::min(limit, lowered.max_group_size);
    }
    const device::Limits& limits() const override { return lowered; }
    const device::Signature* signature() const override { return real->signature(); }

    std::unique_ptr<Program> real;
    device::Limits lowered;
  };

  static const device::Program& unwrap(const device::Program& program) {
    return *static_cast<const LimitedProgram&>(program).real;
  }

  struct WatchedQueue final : device::Queue {
    WatchedQueue(FaultyDevice& owner, std::unique_ptr<Queue> real)
        : owner(owner), real(std::move(real)) {}

    void copy(const device::Place& to, const device::Place& from, int64_t bytes,
              int64_t rows) override {
      owner.announce(!from.buffer ? "upload" : !to.buffer ? "download" : "copy");
      if (!from.buffer) owner.uploaded += bytes * rows;
      real->copy(unwrap(to), unwrap(from), bytes, rows);
    }

    void fill(const device::Buffer& buffer, int64_t offset, int64_t bytes, uint8_t value) override {
      owner.announce("fill");
      real->fill(unwrap(buffer), offset, bytes, value);
    }

    void launch(const device::Program& program, const compile::Shape& shape,
                std::span<const device::Argument> arguments) override {
      real->launch(unwrap(program), shape, note_launch(shape, arguments));
    }

    std::unique_ptr<device::Timing> launch_timed(
        const device::Program& program, const compile::Shape& shape,
        std::span<const device::Argument> arguments) override {
      auto timing = real->launch_timed(unwrap(program), shape, note_launch(shape, arguments));
      return owner.seconds_of ? std::make_unique<GivenTiming>(owner.seconds_of(shape))
                              : std::move(timing);
    }

    std::vector<device::Argument> note_launch(const compile::Shape& shape,
                                              std::span<const device::Argument> arguments) {
      owner.announce("launch");
      ++owner.launches;
      owner.last_threads = shape.threads();
      owner.largest_group =
          std::max<int>(owner.largest_group, shape.threads() / shape.group_count());
      std::vector unwrapped(arguments.begin(), arguments.end());
      for (device::Argument& argument : unwrapped) {
        if (argument.buffer) argument.buffer = &unwrap(*argument.buffer);
      }
      return unwrapped;
    }

    // As on a real device, nothing is still running when a wait reports a failure.
    void wait() override {
      real->wait();
      owner.announce("wait");
    }

    device::Stream stream() const override { return real->stream(); }
    void follow(const device::Stream& other) override { real->follow(other); }

    FaultyDevice& owner;
    std::unique_ptr<Queue> real;
  };

  Device& real_;
  std::mutex mutex_;
};

}  // namespace cyoffload::testing
