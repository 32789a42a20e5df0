// The real runtime, with a hand-written module and with PoCL disguised as a GPU.
#pragma once

#include <gtest/gtest.h>

#include <numeric>

#include "../device/faulty_device.hpp"
#include "launch/launch.hpp"
#include "scratch_folder.hpp"

namespace cyoffload::launch {

using device::Backend;
using schedule::Record;

// y[t] += f(x[t]), so an iteration that runs twice or never shows.
inline constexpr const char* kIr = R"((region 1
  (var trips i64 in) (var steps i64 in) (var n i64 in) (var t i64) (var k i64)
  (var v f64) (var old f64)
  (array x view 8 (n) ((i64 8))) (array y view 8 (n) ((i64 8)))
  (for t (i64 0) trips (i64 1)
    (guard (ge t n) (fail 1))
    (load v x (t) (i64 0))
    (for k (i64 0) steps (i64 1) (set v (add (div v (f64 1.5)) (f64 1))))
    (load old y (t) (i64 0))
    (store y (t) (i64 0) (add old v)))))";

inline double f(double v, int64_t steps) {
  for (int64_t k = 0; k < steps; ++k) v = v / 1.5 + 1;
  return v;
}

inline void cpu_code(cyoffload_task* task) {
  const cyoffload_slot* slots = task->arguments;
  for (int64_t t = task->begin; t < task->end; ++t) {
    if (t >= slots[2].i) {
      task->error = 1;
      task->stopped_at = t;
      return;
    }
    static_cast<double*>(slots[4].p)[t] += f(static_cast<double*>(slots[3].p)[t], slots[1].i);
  }
}

inline constexpr cyoffload_variant kVariant{.run = cpu_code,
                                            .instruction_set = CYOFFLOAD_BASELINE,
                                            .assumes = "()",
                                            .calls = "",
                                            .shared_loop = -1,
                                            .widened_loop = -1,
                                            .granule = 1,
                                            .gain = 1};

class Disguised : public device::Device {
 public:
  Disguised(Device& real, device::Info info) : Device(std::move(info)), real_(real) {}

  bool started() const override { return builds > 0; }
  std::unique_ptr<device::Buffer> allocate(int64_t bytes) override {
    if (lost) throw device::Error(device::Fault::Lost, "fell off the bus");
    return real_.allocate(bytes);
  }
  std::unique_ptr<device::Pinned> allocate_pinned(int64_t bytes) override {
    return real_.allocate_pinned(bytes);
  }
  std::unique_ptr<device::Buffer> borrow(const char*, int64_t) override { return nullptr; }
  std::unique_ptr<device::Buffer> wrap(void* handle) override { return real_.wrap(handle); }
  std::unique_ptr<device::Queue> make_queue() override { return real_.make_queue(); }
  std::unique_ptr<device::Program> build(const device::Source& source) override {
    ++builds;
    if (refuses) throw device::Error(device::Fault::Build, "line 1: no");
    return real_.build(source);
  }

  std::atomic<int> builds = 0;
  std::atomic<bool> refuses = false, lost = false;

 private:
  Device& real_;
};

inline device::Device& first_opencl_device() {
  static auto* registry = new device::Registry({.cache = {}});
  return *registry->list(Backend::OpenCL).devices.at(0);
}

class Launches : public ::testing::Test {
 protected:
  // Its figures promise far more than PoCL can keep.
  Disguised& add_gpu(const std::function<void(device::Info&)>& edit = [](auto&) {}) {
    device::Info info = real.info();
    info.name = "opencl:" + std::to_string(opencl.devices.size());
    info.is_cpu = info.shares_host_memory = info.driven_by_cuda = false;
    info.clock_hz = 1e12;
    info.float_to_double_speed = 1;
    edit(info);
    return static_cast<Disguised&>(
        *opencl.devices.emplace_back(std::make_unique<Disguised>(real, info)));
  }

  // Returns the launch's record, and checks the result of any iteration that the runtime ran.
  Record run(int64_t n, int64_t steps = 1, int64_t trips = -1) {
    std::vector<double> x(n), y(n, 1);
    std::iota(x.begin(), x.end(), 0);
    const Record record = run_on(x.data(), y.data(), n, steps, trips < 0 ? n : trips);
    const bool ran = status == CYOFFLOAD_DONE || status == CYOFFLOAD_FAILED;
    for (int64_t t = 0; t < n; t += 1 + n / 1000) EXPECT_EQ(y[t], ran ? 1 + f(x[t], steps) : 1);
    return record;
  }

  Record run_on(double* x, double* y, int64_t n, int64_t steps, int64_t trips) {
    cyoffload_slot slots[] = {{.i = trips}, {.i = steps}, {.i = n}, {.p = x}, {.p = y}};
    call.arguments = slots;
    const auto trace = runtime.watch.open_trace(false);
    status = launch(runtime, region, call);
    finish(runtime, call);
    return runtime.watch.close_trace(trace).at(0);
  }

  Record run_heavy() { return run(20'000, 1'000); }

  // Goes on until the scheduler has found out about the GPU.
  Record run_heavy_until(const std::function<bool(const Record&)>& settled) {
    Record record = run_heavy();
    for (int tries = 0; tries < 100 && !settled(record); ++tries) {
      runtime.background.wait(60);
      record = run_heavy();
    }
    return record;
  }

  ScratchFolder cache;
  testing::FaultyDevice real{first_opencl_device()};
  device::Listing opencl, cuda;
  std::atomic<int> listings = 0;
  cyoffload_region region{sizeof region,   7, "loop.pyx", "loop", nullptr, nullptr,
                          CYOFFLOAD_STOCK, 1, &kVariant,  kIr};
  cyoffload_call call{.size = sizeof call, .can_raise = 1};
  int32_t status = -1;
  Runtime runtime{{.cache = cache.path},
                  [this](Backend backend) -> const device::Listing& {
                    ++listings;
                    return backend == Backend::Cuda ? cuda : opencl;
                  },
                  [] { return true; }};
};

inline bool says(const Record& record, std::string_view words) {
  return record.reason.find(words) != std::string::npos;
}

}  // namespace cyoffload::launch
