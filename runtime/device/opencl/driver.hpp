// One vendor's OpenCL library, called through the table that cl_khr_icd specifies. An ICD loader
// would start every installed driver in this process, those that crash or start CUDA included.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include <string>
#include <vector>

namespace cyoffload::device::opencl {

using Api = cl_icd_dispatch;

// Every handle points to a pointer to its driver's table.
template <class Handle>
const Api& api_of(Handle handle) {
  return **reinterpret_cast<const Api* const*>(handle);
}

// Throws an Error unless the result is success. `action` follows "cannot".
void check(cl_int result, const char* action);

std::vector<cl_platform_id> platforms_of(const std::string& library);
std::vector<cl_device_id> devices_of(cl_platform_id platform);

// For the calls that give text. `query` takes the size, the buffer and where to put the size.
template <class Query>
std::string text_from(Query query) {
  size_t size = 0;
  query(0, nullptr, &size);
  std::string text(size, '\0');
  query(size, text.data(), nullptr);
  return text.c_str();
}

std::string device_text(cl_device_id device, cl_device_info name);

// Zero if the driver does not know the name.
template <class T>
T device_value(cl_device_id device, cl_device_info name) {
  T value{};
  api_of(device).clGetDeviceInfo(device, name, sizeof value, &value, nullptr);
  return value;
}

template <class T>
T memory_value(cl_mem memory, cl_mem_info name) {
  T value{};
  check(api_of(memory).clGetMemObjectInfo(memory, name, sizeof(T), &value, nullptr),
        "describe a buffer");
  return value;
}

}  // namespace cyoffload::device::opencl
