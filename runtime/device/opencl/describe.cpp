#include "device/opencl/describe.hpp"

#include <fmt/format.h>

#include <bit>
#include <optional>

#include "device/device.hpp"

namespace cyoffload::device::opencl {
namespace {

using Passing = Parameter::Passing;

constexpr std::pair<std::string_view, ItemType> kNumbers[] = {
    {"char", {Category::Signed, 1}},  {"uchar", {Category::Unsigned, 1}},
    {"short", {Category::Signed, 2}}, {"ushort", {Category::Unsigned, 2}},
    {"int", {Category::Signed, 4}},   {"uint", {Category::Unsigned, 4}},
    {"long", {Category::Signed, 8}},  {"ulong", {Category::Unsigned, 8}},
    {"float", {Category::Float, 4}},  {"double", {Category::Float, 8}},
    {"half", {Category::Float, 2}},   {"bool", {Category::Bool, 1}}};
constexpr int kAlwaysDeclared = 9;  // The types after these need extensions.

std::optional<ItemType> built_in(std::string_view type) {
  if (type == "void") return ItemType{};
  for (const auto& [name, item] : kNumbers) {
    for (const unsigned lanes : {1, 2, 3, 4, 8, 16}) {
      if (type == (lanes == 1 ? std::string(name) : fmt::format("{}{}", name, lanes)))
        return ItemType{item.category, item.bytes, static_cast<int>(std::bit_ceil(lanes))};
    }
  }
  return std::nullopt;
}

// Gives the type's size, and its place in kNumbers counted from 1.
std::string describing(const std::string& type, size_t slot) {
  const auto test = [&](int index) {
    return fmt::format("  if (__builtin_types_compatible_p({}, {})) cyoffload_out[{}] = {};\n",
                       type, kNumbers[index].first, slot + 1, index + 1);
  };
  std::string text = fmt::format("  cyoffload_out[{}] = sizeof({});\n", slot, type);
  for (int index = 0; index < kAlwaysDeclared; ++index) text += test(index);
  return text + "#ifdef cl_khr_fp64\n" + test(kAlwaysDeclared) + "#endif\n";
}

class Asker {
 public:
  Asker(cl_kernel kernel, cl_uint index) : kernel_(kernel), index_(index) {}

  std::string text(cl_kernel_arg_info name) const {
    return text_from([&](size_t size, char* to, size_t* needed) { ask(name, size, to, needed); });
  }

  Passing passing() const {
    if (value<cl_uint>(CL_KERNEL_ARG_ACCESS_QUALIFIER) != CL_KERNEL_ARG_ACCESS_NONE ||
        text(CL_KERNEL_ARG_TYPE_NAME) == "sampler_t") {
      return Passing::Handle;
    }
    const auto space = value<cl_uint>(CL_KERNEL_ARG_ADDRESS_QUALIFIER);
    if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) return Passing::Value;
    if (space == CL_KERNEL_ARG_ADDRESS_LOCAL) return Passing::Local;
    const bool constant =
        space == CL_KERNEL_ARG_ADDRESS_CONSTANT ||
        value<cl_bitfield>(CL_KERNEL_ARG_TYPE_QUALIFIER) & CL_KERNEL_ARG_TYPE_CONST;
    return constant ? Passing::ConstPointer : Passing::Pointer;
  }

 private:
  void ask(cl_kernel_arg_info name, size_t size, void* to, size_t* needed) const {
    check(api_of(kernel_).clGetKernelArgInfo(kernel_, index_, name, size, to, needed),
          "describe a kernel's parameter");
  }

  template <class T>
  T value(cl_kernel_arg_info name) const {
    T answer{};
    ask(name, sizeof answer, &answer, nullptr);
    return answer;
  }

  cl_kernel kernel_;
  cl_uint index_;
};

}  // namespace

std::vector<Parameter> parameters_of(cl_kernel kernel, const RunDescribing& run) {
  cl_uint count = 0;
  check(api_of(kernel).clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, nullptr),
        "describe a kernel");
  std::vector<Parameter> parameters;
  std::string questions;
  for (cl_uint index = 0; index < count; ++index) {
    const Asker asker(kernel, index);
    const Passing passing = asker.passing();
    std::string type = asker.text(CL_KERNEL_ARG_TYPE_NAME);
    // A typedef can hide the star, and with it what is pointed to.
    const bool named = passing == Passing::Value || type.ends_with('*');
    type.erase(type.find_last_not_of("* ") + 1);
    const std::optional<ItemType> item = built_in(type);
    parameters.push_back({passing, item.value_or(ItemType{}), asker.text(CL_KERNEL_ARG_NAME)});
    if (!item && named && passing != Passing::Local) questions += describing(type, 2 * index);
  }
  if (questions.empty()) return parameters;

  std::vector<int64_t> answers(2 * parameters.size());
  try {
    run(fmt::format("\n\nkernel void {}(global long* cyoffload_out) {{\n{}}}\n", kDescribingKernel,
                    questions),
        answers);
  } catch (const Error& error) {
    if (error.fault != Fault::Build) throw;  // A type such as an incomplete struct stays unknown.
  }
  for (size_t index = 0; index < count; ++index) {
    const int64_t bytes = answers[2 * index], number = answers[2 * index + 1];
    if (bytes == 0) continue;
    parameters[index].item =
        number ? kNumbers[number - 1].second : ItemType{Category::Struct, bytes};
  }
  return parameters;
}

}  // namespace cyoffload::device::opencl
