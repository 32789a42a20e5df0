#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "device/opencl/driver.hpp"
#include "device/opencl/opencl.hpp"

namespace cyoffload::device::opencl {
namespace {

constexpr cl_uint kNvidiaVendor = 0x10de;
// However many bytes a device takes, OpenCL promises no more than 255 arguments.
constexpr size_t kMostArgumentBytes = 255 * sizeof(cyoffload_slot);

bool has_extension(cl_device_id device, std::string_view name) {
  return device_text(device, CL_DEVICE_EXTENSIONS).find(name) != std::string::npos;
}

compile::Target target_of(cl_device_id device) {
  constexpr cl_device_fp_config kExact =
      CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  const auto floats = device_value<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  const auto sizes = device_value<std::array<size_t, 8>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  const auto group = device_value<size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  return {
      .language = emit::Language::OpenCL,
      .doubles = has_extension(device, "cl_khr_fp64"),
      .exact_floats = (floats & kExact) == kExact,
      .wide_atomics = has_extension(device, "cl_khr_int64_base_atomics"),
      .max_group_size = static_cast<int>(std::min({group, sizes[0], sizes[1]})),
      .group_memory = device_value<cl_long>(device, CL_DEVICE_LOCAL_MEM_SIZE),
      .compute_units = device_value<cl_int>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
  };
}

Card describe(cl_device_id device) {
  Card card{.info = {.kind = "opencl", .description = device_text(device, CL_DEVICE_NAME)}};
  card.is_nvidia = device_value<cl_uint>(device, CL_DEVICE_VENDOR_ID) == kNvidiaVendor;
  card.compiler_version = fmt::format("{} {}", device_text(device, CL_DEVICE_VERSION),
                                      device_text(device, CL_DRIVER_VERSION));
  Info& info = card.info;
  info.target = target_of(device);
  info.identity = fmt::format("{}, {}, {} units", card.compiler_version, info.description,
                              info.target.compute_units);
  if (has_extension(device, "cl_khr_device_uuid")) {
    const auto uuid = device_value<std::array<cl_uchar, 16>>(device, CL_DEVICE_UUID_KHR);
    info.uuid = fmt::format("{:02x}", fmt::join(uuid, ""));
  }
  info.memory = device_value<cl_long>(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  info.max_buffer = device_value<cl_long>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.alignment = std::max<int64_t>(
      info.alignment, device_value<cl_uint>(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
  info.max_argument_bytes =
      std::min(device_value<size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE), kMostArgumentBytes);
  info.clock_hz = 1e6 * device_value<cl_uint>(device, CL_DEVICE_MAX_CLOCK_FREQUENCY);
  info.is_cpu = device_value<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
  info.shares_host_memory = device_value<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY);
  // Only NVIDIA's driver tells; any other GPU may drive a display.
  info.has_watchdog = card.is_nvidia
                          ? device_value<cl_bool>(device, CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV)
                          : !info.is_cpu;
  return card;
}

// What the device lacks, or null.
const char* shortcoming(cl_device_id device) {
  if (!device_value<cl_bool>(device, CL_DEVICE_AVAILABLE)) return "is not available";
  if (!device_value<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE)) return "has no compiler";
  if (device_text(device, CL_DEVICE_VERSION) < "OpenCL 1.2") return "predates OpenCL 1.2";
  if (!device_value<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE)) return "is big-endian";
  if (device_text(device, CL_DEVICE_PROFILE) != "FULL_PROFILE" &&
      !has_extension(device, "cles_khr_int64")) {
    return "has no 64-bit integers";
  }
  return nullptr;
}

Problem no_devices(const std::string& driver) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible && driver.find("nvidia") != std::string::npos) {
    return {fmt::format("CUDA_VISIBLE_DEVICES='{}' leaves {} no card.", visible, driver),
            "Name a card in it, or run: unset CUDA_VISIBLE_DEVICES"};
  }
  return {fmt::format("the driver {} finds no device.", driver),
          "If its hardware is present, you may lack the right to open its files in /dev.\n"
          "    Run `sudo usermod -aG render,video $USER`, log in again, and run `cyoffload cache "
          "clear`."};
}

}  // namespace

Report inspect(const std::string& driver) {
  Report report;
  try {
    for (int platform = 0; cl_platform_id id : platforms_of(driver)) {
      for (int index = 0; cl_device_id device : devices_of(id)) {
        Card card = describe(device);
        card.driver = driver;
        card.platform = platform;
        card.index = index++;
        if (const char* lack = shortcoming(device)) {
          report.problems.push_back(
              {fmt::format("{} {}.", card.info.description, lack), "Update its driver."});
        } else {
          report.cards.push_back(std::move(card));
        }
      }
      ++platform;
    }
  } catch (const Error& error) {
    report.problems.push_back({fmt::format("the driver {} is not usable: {}", driver, error.what()),
                               "Reinstall it, or remove its .icd file."});
  }
  if (report.cards.empty() && report.problems.empty())
    report.problems.push_back(no_devices(driver));
  return report;
}

}  // namespace cyoffload::device::opencl
