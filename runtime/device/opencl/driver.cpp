#include "device/opencl/driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "device/library.hpp"
#include "device/opencl/opencl.hpp"
#include "device/process.hpp"

namespace cyoffload::device::opencl {
namespace {

namespace fs = std::filesystem;

// OCL_ICD_VENDORS may name a folder of .icd files, one such file, or a library.
std::vector<fs::path> registrations() {
  const fs::path chosen = environment("OCL_ICD_VENDORS");
  fs::path folder = environment("OPENCL_VENDOR_PATH");
  if (folder.empty()) folder = "/etc/OpenCL/vendors";
  std::error_code ignored;
  if (!chosen.empty() && !fs::is_directory(chosen, ignored)) {
    return {chosen.extension() == ".icd" && !chosen.has_parent_path() ? folder / chosen : chosen};
  }
  std::vector<fs::path> files = files_in(chosen.empty() ? folder : chosen);
  if (const fs::path conda = environment("CONDA_PREFIX"); chosen.empty() && !conda.empty()) {
    std::ranges::copy(files_in(conda / "etc/OpenCL/vendors"), std::back_inserter(files));
  }
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".icd"; });
  return files;
}

}  // namespace

std::vector<std::string> installed_drivers() {
  std::vector<std::string> drivers;
  const auto add = [&](std::string library) {
    library.erase(library.find_last_not_of(" \t\r") + 1);
    if (!library.empty() && std::ranges::count(drivers, library) == 0) drivers.push_back(library);
  };
  std::istringstream named(environment("OCL_ICD_FILENAMES"));
  for (std::string library; std::getline(named, library, ':');) add(library);
  for (const fs::path& file : registrations()) {
    std::string library = file;
    if (file.extension() == ".icd") std::getline(std::ifstream(file), library);
    add(library);
  }
  return drivers;
}

void check(cl_int result, const char* action) {
  if (result == CL_SUCCESS) return;
  const bool no_memory = result == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                         result == CL_OUT_OF_RESOURCES || result == CL_OUT_OF_HOST_MEMORY ||
                         result == CL_INVALID_BUFFER_SIZE;
  // Drivers give that one for too many registers, and NVIDIA's for a kernel's stray access.
  const char* cause = result == CL_OUT_OF_RESOURCES ? "out of resources, or a kernel crashed"
                      : no_memory                   ? "out of memory"
                                                    : "the call failed";
  throw Error(no_memory ? Fault::NoMemory : Fault::Failed,
              fmt::format("OpenCL cannot {}: {} (error {}).", action, cause, result));
}

std::vector<cl_platform_id> platforms_of(const std::string& library) {
  void* (*extension)(const char*);
  Library(library).bind(extension, "clGetExtensionFunctionAddress");
  const auto list =
      reinterpret_cast<clIcdGetPlatformIDsKHR_fn>(extension("clIcdGetPlatformIDsKHR"));
  if (!list) throw Error(Fault::Lost, "it is not an installable OpenCL driver");
  cl_uint count = 0;
  const cl_int result = list(0, nullptr, &count);
  if (result == CL_PLATFORM_NOT_FOUND_KHR || result == CL_DEVICE_NOT_FOUND) return {};
  check(result, "list platforms");
  std::vector<cl_platform_id> platforms(count);
  if (count) check(list(count, platforms.data(), nullptr), "list platforms");
  return platforms;
}

std::vector<cl_device_id> devices_of(cl_platform_id platform) {
  const auto list = api_of(platform).clGetDeviceIDs;
  cl_uint count = 0;
  const cl_int result = list(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (result == CL_DEVICE_NOT_FOUND) return {};
  check(result, "list devices");
  std::vector<cl_device_id> devices(count);
  if (count) {
    check(list(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr), "list devices");
  }
  return devices;
}

std::string device_text(cl_device_id device, cl_device_info name) {
  return text_from([&](size_t size, char* text, size_t* needed) {
    api_of(device).clGetDeviceInfo(device, name, size, text, needed);
  });
}

}  // namespace cyoffload::device::opencl
