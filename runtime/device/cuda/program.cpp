#include "device/cuda/program.hpp"

namespace cyoffload::device::cuda {
namespace {

enum FunctionAttribute {
  kThreads = 0,
  kSharedBytes = 1,
  kLocalBytes = 3,
  kRegisters = 4,
  kMostDynamicSharedBytes = 8
};

}  // namespace

std::shared_ptr<const LoadedModule> load(const Session& session, const std::string& binary) {
  auto module = std::make_shared<LoadedModule>(session);
  session.call("load a kernel", &Driver::load_module, &module->handle, binary.data());
  return module;
}

bool has_kernel(const LoadedModule& module, const std::string& symbol) {
  Function function = nullptr;
  return module.session.attempt(&Driver::find_function, &function, module.handle, symbol.c_str()) !=
         kNotFound;
}

CudaProgram::CudaProgram(std::shared_ptr<const LoadedModule> module, const std::string& symbol)
    : module_(std::move(module)) {
  const Session& session = module_->session;
  session.call("find the kernel", &Driver::find_function, &function_, module_->handle,
               symbol.c_str());
  limits_ = {.max_group_size = attribute(kThreads),
             .group_multiple = session.attribute(kWarpSize),
             .registers = attribute(kRegisters),
             .private_bytes = attribute(kLocalBytes),
             .local_bytes = attribute(kSharedBytes),
             .max_local_bytes = session.attribute(kSharedMemory)};
  for (int axis = 0; axis < 3; ++axis) {
    limits_.max_group_shape[axis] = session.attribute(kMaxGroupShape + axis);
    limits_.max_groups[axis] = session.attribute(kMaxGroups + axis);
  }
}

// A kernel gets more than 48 KiB of shared memory only if it asks.
CudaProgram::CudaProgram(std::shared_ptr<const LoadedModule> module, Signature signature)
    : CudaProgram(std::move(module), signature.symbol) {
  signature_ = std::move(signature);
  const Session& session = module_->session;
  const int64_t most = session.attribute(kSharedMemoryOnRequest);
  if (most <= limits_.max_local_bytes) return;
  session.call("allow more shared memory", &Driver::set_function_attribute, function_,
               kMostDynamicSharedBytes, most - limits_.local_bytes);
  limits_.max_local_bytes = most;
}

int CudaProgram::attribute(int which) const {
  int value = 0;
  module_->session.call("describe a kernel", &Driver::function_attribute, &value, which, function_);
  return value;
}

}  // namespace cyoffload::device::cuda
