#include <cstring>
#include <numeric>

#include "device/opencl/driver.hpp"
#include "memory/staging.hpp"
#include "support.hpp"

namespace cyoffload::device {
namespace {

using EachDevice = ::testing::TestWithParam<Device*>;
INSTANTIATE_TEST_SUITE_P(, EachDevice, ::testing::ValuesIn(testing::real_devices()),
                         testing::name_of);

TEST_P(EachDevice, RunsAKernelOnPartOfABuffer) {
  Device& device = *GetParam();
  const auto program = device.build(
      {device.info().kind == "cuda"
           ? R"(extern "C" __global__ void cyoffload_kernel(long long* a, long long n) {
                  a[blockIdx.x * blockDim.x + threadIdx.x] += n; })"
           : "kernel void cyoffload_kernel(global long* a, long n) { a[get_global_id(0)] += n; }"});
  const int64_t offset = device.info().alignment, bytes = offset + 64;
  const auto buffer = device.allocate(bytes);
  const auto pinned = device.allocate_pinned(bytes);
  const auto queue = device.make_queue();
  const int64_t values[] = {1, 2, 3, 4};
  std::memcpy(pinned->data(), values, sizeof values);
  queue->fill(*buffer, 0, bytes, 0xff);
  queue->upload(*buffer, offset, pinned->data(), sizeof values);
  const Argument arguments[] = {{buffer.get(), offset, 48}, {.scalar = {.i = 10}}};
  queue->launch(*program, {{3, 1, 1}, {2, 1, 1}}, arguments);
  queue->download(pinned->data(), *buffer, offset - 8, 64);
  queue->wait();
  const auto* result = reinterpret_cast<const int64_t*>(pinned->data());
  EXPECT_EQ(std::vector(result, result + 8), (std::vector<int64_t>{-1, 11, 12, 13, 14, 9, 9, -1}));
}

TEST_P(EachDevice, ARefusedKernelGivesTheLog) {
  const Error error = testing::error_from([] { GetParam()->build({"misspelt_type x;"}); });
  EXPECT_EQ(error.fault, Fault::Build);
  EXPECT_CONTAINS(error.what(), "misspelt_type");
}

TEST_P(EachDevice, StagesStridedMemoryOnSeveralThreadsAndSparesTheGaps) {
  constexpr int64_t kCount = 1'500'001;
  std::vector<int32_t> from(2 * kCount), to(3 * kCount, -1);
  std::iota(from.begin(), from.end(), 0);
  const analysis::Box evens{0, {{kCount, 8}}, 4}, backwards{12 * (kCount - 1), {{kCount, -12}}, 4};
  cpu::Pool pool;
  memory::Workspace workspace(*GetParam(), 1 << 30);
  const auto buffer = GetParam()->allocate(4 * kCount);
  const memory::Copy up{&evens, reinterpret_cast<char*>(from.data()), 0};
  const memory::Copy down{&backwards, reinterpret_cast<char*>(to.data()), 0};
  memory::upload(workspace, {&pool}, *buffer, {&up, 1});
  memory::download(workspace, {&pool}, *buffer, {&down, 1});
  for (int64_t i = 0; i < 3 * kCount; ++i) {
    ASSERT_EQ(to[i], i % 3 ? -1 : 2 * (kCount - 1 - i / 3)) << i;
  }
}

// In PoCL, each sub-buffer holds one reference to its buffer.
TEST(OpenCl, APartThatIsPassedTwiceIsOneSubBuffer) {
  Device& device = *testing::real_devices().back();
  const auto program =
      device.build({"kernel void cyoffload_kernel(global int* a, global int* b) { *a = *b; }"});
  const auto queue = device.make_queue();
  const int64_t step = device.info().alignment;
  const auto references_with_second_at = [&](int64_t offset) {
    const auto buffer = device.allocate(2 * step);
    const Argument arguments[] = {{buffer.get(), 0, 4}, {buffer.get(), offset, 4}};
    queue->launch(*program, {}, arguments);
    const auto handle = static_cast<cl_command_queue>(queue->stream().handle);
    opencl::api_of(handle).clFinish(handle);  // Unlike `wait`, it leaves the parts alive.
    return opencl::memory_value<cl_uint>(static_cast<cl_mem>(buffer->handle()),
                                         CL_MEM_REFERENCE_COUNT);
  };
  EXPECT_EQ(references_with_second_at(0) + 1, references_with_second_at(step));
}

TEST(OpenCl, KnowsTheCardsThatCudaDrives) {
  const std::vector<Device*> devices = testing::real_devices();
  ASSERT_TRUE(std::ranges::any_of(devices, [](Device* one) { return one->info().is_cpu; }))
      << "PoCL is not installed";
  const bool has_cuda = devices[0]->info().kind == "cuda";
  for (const Device* device : devices) {
    const Info& info = device->info();
    const bool second_way = info.kind == "opencl" && info.description.starts_with("NVIDIA");
    EXPECT_EQ(info.driven_by_cuda, has_cuda && second_way) << info.name;
  }
}

}  // namespace
}  // namespace cyoffload::device
