#pragma once

#include "device/cuda/session.hpp"

namespace cyoffload::device::cuda {

using LoadedModule = Owned<Module, &Driver::unload_module>;

std::shared_ptr<const LoadedModule> load(const Session& session, const std::string& binary);

class CudaProgram final : public Program {
 public:
  CudaProgram(std::shared_ptr<const LoadedModule> module, const std::string& symbol);

  const Limits& limits() const override { return limits_; }
  Function function() const { return function_; }

 private:
  int attribute(int which) const;

  std::shared_ptr<const LoadedModule> module_;
  Function function_ = nullptr;
  Limits limits_;
};

}  // namespace cyoffload::device::cuda
