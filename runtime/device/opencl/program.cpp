#include "device/opencl/program.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace cyoffload::device::opencl {
namespace {

using Sizes = std::array<int64_t, 3>;
static_assert(sizeof(size_t) == sizeof(int64_t));

Limits limits_of(cl_kernel kernel, cl_device_id device) {
  const auto query = [&]<class T>(cl_kernel_work_group_info name, T value) {
    check(api_of(kernel).clGetKernelWorkGroupInfo(kernel, device, name, sizeof value, &value,
                                                  nullptr),
          "describe a kernel");
    return value;
  };
  const auto number = [&](cl_kernel_work_group_info name) { return query(name, int64_t{}); };
  const auto shape = device_value<std::array<int64_t, 8>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  // The threads of an axis must fit the device's `size_t`, which may have 32 bits.
  const int64_t most =
      device_value<cl_uint>(device, CL_DEVICE_ADDRESS_BITS) == 64
          ? std::numeric_limits<int32_t>::max()
          : std::numeric_limits<uint32_t>::max() / number(CL_KERNEL_WORK_GROUP_SIZE);
  return {
      .max_group_size = static_cast<int>(number(CL_KERNEL_WORK_GROUP_SIZE)),
      .group_multiple = static_cast<int>(number(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)),
      .max_group_shape = {shape[0], shape[1], shape[2]},
      .max_groups = {most, most, most},
      .required_group_shape = query(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, Sizes{}),
      .private_bytes = number(CL_KERNEL_PRIVATE_MEM_SIZE),
      .local_bytes = number(CL_KERNEL_LOCAL_MEM_SIZE),
      .max_local_bytes = device_value<cl_long>(device, CL_DEVICE_LOCAL_MEM_SIZE),
  };
}

KernelHandle find_kernel(cl_program program, const std::string& entry) {
  const Api& api = api_of(program);
  cl_int result = CL_SUCCESS;
  KernelHandle kernel(api.clCreateKernel(program, entry.c_str(), &result));
  if (result == CL_INVALID_KERNEL_NAME) {
    std::string names = text_from([&](size_t size, char* to, size_t* needed) {
      api.clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, size, to, needed);
    });
    std::ranges::replace(names, ';', ' ');
    throw Error(Fault::Build, fmt::format("the source has no kernel named '{}'. It has: {}", entry,
                                          names.empty() ? "none" : names));
  }
  check(result, "find the kernel");
  return kernel;
}

}  // namespace

OpenClProgram::OpenClProgram(const Session& session, cl_program program, const std::string& entry)
    : kernel_(find_kernel(program, entry)), limits_(limits_of(kernel_.get(), session.device)) {}

}  // namespace cyoffload::device::opencl
