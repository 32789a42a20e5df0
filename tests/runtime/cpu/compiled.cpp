#include "compiled.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <set>

#include "compile/cpu_code.hpp"
#include "compile/embedded.hpp"
#include "ir/evaluate.hpp"
#include "ir/text.hpp"
#include "launch/on_cpu.hpp"
#include "transform/prepare.hpp"

namespace cyoffload::tests {

using namespace ir;

namespace {

constexpr size_t kPage = 4096;

Type type_of(const Array& array) {
  const auto* name = std::ranges::find(kScalarNames, array.name.substr(0, array.name.find('.')));
  return {static_cast<Scalar>(name - kScalarNames)};
}

// Mostly ordinary numbers, and some of each kind that is not.
double random_float(std::mt19937_64& random) {
  constexpr double kSpecial[] = {0.0, -0.0, 0.5,    -2.5,    1.0,    0x1p31,   -0x1p31,   0x1p32,
                                 3e9, 1e19, 1e-310, 1.5e-40, -1e300, INFINITY, -INFINITY, NAN};
  const double plain = std::normal_distribution()(random);
  const uint64_t kind = random() % 8;
  if (kind == 0) return kSpecial[random() % std::size(kSpecial)];
  return kind < 3 ? std::ldexp(plain, static_cast<int>(random() % 24) - 12) : plain;
}

class Buffer {
 public:
  Buffer(const Array& array, std::span<const Value> values, int64_t n) : type(type_of(array)) {
    for (const Expr& extent : array.extents) count *= evaluate(extent, values).i;
    const size_t bytes = count * type.bytes(), mapped = (bytes / kPage + 2) * kPage;
    void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mapping_ = {start, [mapped](void* address) { munmap(address, mapped); }};
    data = static_cast<char*>(start) + mapped - kPage - bytes;
    mprotect(data + bytes, kPage, PROT_NONE);
    std::mt19937_64 random(std::hash<std::string>()(array.name) + n);
    for (int64_t index = 0; index < count; ++index) {
      const double wide = random_float(random);
      const float narrow = static_cast<float>(wide);
      const int64_t bits = array.name == "i64.index"
                               ? random() % n
                               : static_cast<int64_t>(random()) >> random() % 64;
      const void* value = type == kF64   ? &wide
                          : type == kF32 ? &narrow
                                         : static_cast<const void*>(&bits);
      std::memcpy(data + index * type.bytes(), value, type.bytes());
    }
  }

  bool agrees(const Buffer& other, int64_t index, int ulps) const {
    int64_t own = 0, theirs = 0;
    std::memcpy(&own, data + index * type.bytes(), type.bytes());
    std::memcpy(&theirs, other.data + index * type.bytes(), type.bytes());
    if (!type.is_float()) return own == theirs;
    const uint64_t distance = std::max<uint64_t>(own, theirs) - std::min<uint64_t>(own, theirs);
    return distance <= static_cast<uint64_t>(ulps) ||
           (std::isnan(at(index)) && std::isnan(other.at(index)));
  }

  double at(int64_t index) const {
    if (type == kF32) return reinterpret_cast<float*>(data)[index];
    return type == kF64 ? reinterpret_cast<double*>(data)[index] : data[index * type.bytes()];
  }

  Type type;
  int64_t count = 1;
  char* data;

 private:
  std::shared_ptr<void> mapping_;
};

struct Result {
  std::vector<Buffer> arrays;
  std::vector<Value> variables;
  launch::CpuOutcome outcome;
};

// Without an instruction set, it runs the plain variant.
Result run(const Region& region, cyoffload_region module, int64_t n,
           std::optional<int> instruction_set) {
  Result result;
  std::vector<Value> arguments;
  for (const Variable& var : region.variables) {
    const auto array = std::ranges::find_if(
        region.arrays, [&](const Array& each) { return var.name == each.name + ".stride"; });
    const int64_t value = array != region.arrays.end() ? n * array->itemsize
                          : var.name == "n"            ? n
                                                       : 5;
    if (var.in) arguments.push_back(cast(var.type, integer(value))->value);
  }
  arguments.resize(region.slots().count);
  result.variables = initial_values(region, arguments.data());
  for (size_t id = 0; id < region.arrays.size(); ++id) {
    if (!region.arrays[id].on_host()) continue;
    arguments[region.slots().of_array[id]].p =
        result.arrays.emplace_back(region.arrays[id], result.variables, n).data;
  }
  if (!instruction_set) module.variants += std::exchange(module.variant_count, 1) - 1;
  const analysis::Facts facts = analysis::analyse(region, arguments.data());
  EXPECT_EQ(facts.finding.reason, "");
  const auto plan =
      launch::plan_for_cpu(module, facts, instruction_set.value_or(CYOFFLOAD_BASELINE));
  static cpu::Pool pool;
  const launch::CpuJob job{
      .arguments = arguments.data(), .end = n, .cycles = instruction_set ? 1e3 * n : 0};
  result.outcome = launch::run_on_cpu(pool, facts, plan, job, result.variables);
  return result;
}

void expect_same(const Region& region, const Result& got, const Result& want, int64_t n, int ulps) {
  ASSERT_EQ(got.outcome.error, want.outcome.error);
  ASSERT_EQ(got.outcome.stopped_at, want.outcome.stopped_at);
  for (size_t id = 0; id < want.arrays.size(); ++id) {
    const Buffer& array = want.arrays[id];
    for (int64_t index = 0; index < array.count; ++index) {
      // Iterations after an error may have run. Results have an iteration's number as their last
      // index.
      if (want.outcome.error != 0 && index % n >= want.outcome.stopped_at) continue;
      ASSERT_TRUE(array.agrees(got.arrays[id], index, ulps))
          << "array " << id << " [" << index / n << ", " << index % n
          << "]: " << fmt::format("{} for {}", got.arrays[id].at(index), array.at(index));
    }
  }
  for (size_t id = 0; id < region.variables.size() && want.outcome.error == 0; ++id) {
    const Variable& var = region.variables[id];
    if (!var.out || (var.type.is_float() && std::isnan(want.variables[id].f))) continue;
    EXPECT_EQ(got.variables[id].i, want.variables[id].i) << var.name;
  }
}

}  // namespace

Compiled::Compiled(const std::vector<std::string>& regions, const std::string& compiler) {
  std::string support = compile::kInterfaceText, code;
  std::set<std::string> seen;
  for (const std::string& text : regions) {
    const std::string symbol = fmt::format("region{}", regions_.size());
    regions_.push_back(transform::prepare(parse(text)));
    const compile::CpuCode cpu = compile::make_cpu_code(analysis::analyse(regions_.back()), symbol);
    for (const std::string& piece : cpu.support) support += seen.insert(piece).second ? piece : "";
    code += cpu.code + fmt::format(R"(
void {0}(cyoffload_region* module) __asm__("{0}");
void {0}(cyoffload_region* module) {{
  module->variants = {0}_variants;
  module->variant_count = sizeof {0}_variants / sizeof *{0}_variants;
}}
)",
                                   symbol);
  }
  static int count = 0;
  const std::string stem = fmt::format("{}cyoffload-{}-{}", testing::TempDir(), getpid(), count++);
  std::ofstream(stem + ".c") << support << code;
  const std::string command = fmt::format(
      "{0} -Wall -Wextra -Werror -shared -fPIC '{1}.c' -o '{1}.so' -lm", compiler, stem);
  if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
  library_ = {dlopen((stem + ".so").c_str(), RTLD_NOW), dlclose};
  for (const char* suffix : {".c", ".so"}) std::filesystem::remove(stem + suffix);
  modules_.resize(regions.size());
  for (size_t index = 0; index < regions.size(); ++index) {
    void* describe = dlsym(library_.get(), fmt::format("region{}", index).c_str());
    reinterpret_cast<void (*)(cyoffload_region*)>(describe)(&modules_[index]);
  }
}

bool Compiled::is_widened(size_t region) const {
  return modules_[region].variants->widened_loop >= 0;
}

void Compiled::compare(size_t index, int64_t n, int ulps) const {
  const Region& region = regions_[index];
  const Result want = run(region, modules_[index], n, std::nullopt);
  for (int set = CYOFFLOAD_BASELINE; set <= launch::usable_instruction_set(); ++set) {
    SCOPED_TRACE(fmt::format("region {}, n = {}, instruction set {}", index, n, set));
    expect_same(region, run(region, modules_[index], n, set), want, n, ulps);
  }
}

}  // namespace cyoffload::tests
