#include <dlfcn.h>
#include <sys/resource.h>

#include <fstream>
#include <future>
#include <mutex>
#include <thread>

#include "device/cuda/nvrtc.hpp"
#include "device/kernel_cache.hpp"
#include "device/opencl/opencl.hpp"
#include "support.hpp"

namespace cyoffload::device {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::built_file;
using testing::error_from;
using testing::ScopedVariable;

struct Drivers : ::testing::Test {
  Drivers() { settings.cuda_driver = built_file("libfake_cuda.so"); }

  // The causes and cures of a back end that gives no device.
  std::string complaint(Backend backend) const {
    Registry registry(settings);
    const Listing& listing = registry.list(backend);
    std::string text;
    for (const Problem& problem : listing.problems) text += problem.cause + '\n' + problem.cure;
    return listing.devices.empty() ? text : "there are devices";
  }

  testing::TemporaryFolder folder;
  Settings settings = testing::settings_with_cache(folder.path / "cache");
};

TEST_F(Drivers, AMissingOrUselessCudaDriverIsExplained) {
  const ScopedVariable stub("CUDA_FAKE_INIT", "34");
  EXPECT_CONTAINS(complaint(Backend::Cuda), "stub");
  const ScopedVariable mismatch("CUDA_FAKE_INIT", "803");
  EXPECT_CONTAINS(complaint(Backend::Cuda), "error 803");
  const ScopedVariable no_card("CUDA_FAKE_INIT", "100"), hidden("CUDA_VISIBLE_DEVICES", "");
  EXPECT_CONTAINS(complaint(Backend::Cuda), "CUDA_VISIBLE_DEVICES=''");
  settings.cuda_driver = folder.path / "absent.so";
  EXPECT_CONTAINS(complaint(Backend::Cuda), "install its driver");
  settings.cuda_driver = built_file("libcrashing_driver.so");
  EXPECT_CONTAINS(complaint(Backend::Cuda), "crashed");
}

TEST_F(Drivers, ACardThatNoNvrtcSuitsSaysWhatToInstall) {
  const ScopedVariable old_card("CUDA_FAKE_MAJOR", "3");
  EXPECT_CONTAINS(complaint(Backend::Cuda), "nvidia-cuda-nvrtc-cu12");
  const ScopedVariable card("CUDA_FAKE_MAJOR", "8"), old_driver("CUDA_FAKE_VERSION", "11080");
  EXPECT_CONTAINS(complaint(Backend::Cuda), "Update NVIDIA's driver");
}

TEST_F(Drivers, NvrtcIsLookedForInWheelsFirst) {
  const fs::path wheel = folder.path / "nvidia/cuda_nvrtc/lib/libnvrtc.so.12";
  const fs::path conda = folder.path / "conda/lib/libnvrtc.so.13";
  write_checked(wheel, "");
  write_checked(conda, "");
  const ScopedVariable prefix("CONDA_PREFIX", folder.path / "conda");
  const std::vector<std::string> candidates = cuda::nvrtc_candidates({"", folder.path});
  EXPECT_EQ(candidates[0], wheel);
  EXPECT_EQ(candidates[1], conda);
  EXPECT_EQ(candidates.back(), "libnvrtc.so.12");
}

TEST_F(Drivers, NoOpenClDriverAndNoProbeAreExplained) {
  const ScopedVariable vendors("OCL_ICD_VENDORS", folder.path), named("OCL_ICD_FILENAMES", "");
  EXPECT_CONTAINS(complaint(Backend::OpenCL), "no OpenCL driver is installed");
  settings.probe = folder.path / "absent";
  EXPECT_CONTAINS(complaint(Backend::Cuda), "absent: No such file");
}

TEST_F(Drivers, BadOpenClDriversCostNoOtherAndAreRemembered) {
  for (int number = 0; const std::string& driver : opencl::installed_drivers()) {
    std::ofstream(folder.path / (std::to_string(number++) + ".icd")) << driver << "\r\n";
  }
  std::ofstream(folder.path / "crash.icd") << built_file("libcrashing_driver.so").string();
  std::ofstream(folder.path / "gone.icd") << (folder.path / "gone.so").string();
  const ScopedVariable vendors("OCL_ICD_VENDORS", folder.path);
  Registry(settings).list(Backend::OpenCL);

  // The others are remembered now, so only this one meets the short limit.
  std::ofstream(folder.path / "hang.icd") << built_file("libhanging_driver.so").string();
  for (const auto timeout : {100ms, 200ms}) {
    settings.probe_timeout = timeout;
    Registry registry(settings);
    const Listing& listing = registry.list(Backend::OpenCL);
    std::string causes;
    for (const Problem& problem : listing.problems) causes += problem.cause;
    EXPECT_CONTAINS(causes, "libcrashing_driver.so crashed");
    EXPECT_CONTAINS(causes, "gone.so is not usable");
    EXPECT_CONTAINS(causes, "libhanging_driver.so hung for 0.1 s");
    ASSERT_FALSE(listing.devices.empty());
    Device& device = *listing.devices.back();
    EXPECT_TRUE(device.info().is_cpu);
    EXPECT_FALSE(device.started());
    EXPECT_NE(device.allocate(8), nullptr);
  }
}

TEST_F(Drivers, OpenClBinariesAreCachedAndARefusedOneIsRebuilt) {
  Card card = probe(settings, "opencl", {opencl::installed_drivers().at(0)}).cards.at(0);
  card.info.is_cpu = false;
  const Source source{"kernel void cyoffload_kernel() {}"}, nonsense{"nonsense"};
  const KernelCache cache(settings.cache, card.info.identity);
  cache.store(source, "not a binary");
  const std::unique_ptr<Device> device = opencl::open(card, settings.cache);
  device->build(source);
  ASSERT_NE(cache.find(source), "not a binary");
  cache.store(nonsense, cache.find(source).value());
  EXPECT_GT(device->build(nonsense)->max_group_size(), 0);
}

TEST(ForkSafeMutex, IsFreeInAChild) {
  ForkSafeMutex mutex;
  const std::lock_guard lock(mutex);
  const auto lock_again = [&] {
    alarm(10);
    mutex.lock();
    _exit(0);
  };
  EXPECT_EXIT(lock_again(), ::testing::ExitedWithCode(0), "");
}

// The fake driver aborts if it is called outside its context, after a fork, or as it unloads.
struct FakeCard : Drivers {
  void SetUp() override {
    if (!cuda::Compiler::find({})) GTEST_SKIP() << "NVRTC is not installed";
    card = registry.list(Backend::Cuda).devices.at(0).get();
  }

  const Source source{
      "extern \"C\" __global__ void cyoffload_kernel(float* a) { *a = *a * *a + 1; }"};
  Registry registry{settings};
  Device* card = nullptr;
};

TEST_F(FakeCard, LeavesTheThreadsContextAsItWas) {
  EXPECT_EQ(card->info().name + ' ' + card->info().description, "cuda:0 Fake card");
  EXPECT_FALSE(card->started());
  const std::unique_ptr<Queue> queue = card->make_queue();
  EXPECT_TRUE(card->started());

  void* driver = dlopen(settings.cuda_driver.c_str(), RTLD_NOW);
  const auto call = [&](const char* name, void* argument) {
    reinterpret_cast<int (*)(void*)>(dlsym(driver, name))(argument);
  };
  int another_librarys;
  void* current = nullptr;
  call("cuCtxPushCurrent_v2", &another_librarys);
  queue->fill(*card->allocate(8), 0, 8, 1);
  EXPECT_EQ(error_from([&] { card->allocate(int64_t{1} << 40); }).fault, Fault::NoMemory);
  const ScopedVariable illegal_address("CUDA_FAKE_WAIT", "700");
  EXPECT_EQ(error_from([&] { queue->wait(); }).fault, Fault::Lost);
  call("cuCtxPopCurrent_v2", &current);
  EXPECT_EQ(current, &another_librarys);
  call("cuCtxGetCurrent", &current);
  EXPECT_EQ(current, nullptr);
}

TEST_F(FakeCard, InExclusiveUseByAnotherProcessMayBeTriedAgain) {
  const ScopedVariable unavailable("CUDA_FAKE_RETAIN", "46");
  const Error error = error_from([&] { card->allocate(8); });
  EXPECT_EQ(error.fault, Fault::Failed);
  EXPECT_CONTAINS(error.what(), "open the card");
}

TEST_F(FakeCard, CompilesOnceAndContractsOnlyIfAsked) {
  card->build(source);
  const std::vector<fs::path> entries = files_in(settings.cache / "kernels");
  ASSERT_EQ(entries.size(), 1);
  const fs::path second_name = folder.path / "link";
  fs::create_hard_link(entries[0], second_name);
  card->build(source);
  EXPECT_TRUE(fs::equivalent(entries[0], second_name));

  const cuda::Compiler compiler = cuda::Compiler::find({}).value();
  EXPECT_NE(compiler.compile(source, 80),
            compiler.compile({.text = source.text, .contract = true}, 80));
  const Error error = error_from([&] { card->build({"undeclared x;"}); });
  EXPECT_EQ(error.fault, Fault::Build);
  EXPECT_CONTAINS(error.what(), "undeclared");
}

TEST_F(FakeCard, ABuildInTheBackgroundLeavesTheStackLimitAlone) {
  rlimit before{}, meanwhile{};
  getrlimit(RLIMIT_STACK, &before);
  auto program = std::async(std::launch::async, [&] { return card->build(source); });
  do {
    getrlimit(RLIMIT_STACK, &meanwhile);
    ASSERT_EQ(meanwhile.rlim_cur, before.rlim_cur);
  } while (program.wait_for(100us) == std::future_status::timeout);
  EXPECT_NE(program.get(), nullptr);
}

TEST_F(FakeCard, AHandwrittenKernelIsDescribedAlsoFromTheCache) {
  const Source scale{.text = R"(struct Pair { int a; double b; };
      template <class T> __global__ void scale(const T* from, uint2* to, Pair pair, void*) {})",
                     .entry = "scale<float>",
                     .handwritten = true};
  using enum Parameter::Passing;
  const std::vector<std::pair<Parameter::Passing, ItemType>> expected = {
      {ConstPointer, {Category::Float, 4}},
      {Pointer, {Category::Unsigned, 4, 2}},
      {Value, {Category::Struct, 16}},
      {Pointer, {}}};
  for (int turn = 0; turn < 2; ++turn) {
    const std::unique_ptr<Program> program = card->build(scale);
    std::decay_t<decltype(expected)> found;
    for (const Parameter& parameter : program->signature()->parameters)
      found.emplace_back(parameter.passing, parameter.item);
    EXPECT_EQ(found, expected);
    EXPECT_EQ(files_in(settings.cache / "kernels").size(), 1);
  }
}

TEST_F(FakeCard, AForkedChildCallsNoDriver) {
  std::unique_ptr<Buffer> buffer = card->allocate(8);
  const auto child = [&] {
    buffer.reset();
    std::cerr << error_from([&] { card->build(source); }).what();
    _exit(drivers_usable());
  };
  EXPECT_EXIT(child(), ::testing::ExitedWithCode(0), "forked");
  EXPECT_TRUE(drivers_usable());
}

TEST_F(FakeCard, ExitsCleanlyWithMemoryAliveAndABuildInFlight) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [&] {
    static std::unique_ptr<Buffer> outlives_the_driver;
    static const testing::TemporaryFolder* const own_folder = &folder;
    std::atexit([] { fs::remove_all(own_folder->path); });
    outlives_the_driver = card->allocate(8);
    card->build(source);
    std::thread([&] {
      error_from([&] {
        for (Source next = source;; next.text += ' ') card->build(next);
      });
    }).detach();
    std::this_thread::sleep_for(20ms);
    std::exit(0);
  };
  EXPECT_EXIT(leave(), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace cyoffload::device
