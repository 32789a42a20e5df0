#pragma once

#include "device/cuda/session.hpp"
#include "device/signature.hpp"

namespace cyoffload::device::cuda {

// The driver does not promise to keep the code of kernels that are still queued.
struct LoadedModule : Owned<Module, &Driver::unload_module> {
  using Owned::Owned;
  ~LoadedModule() { session.release(&Driver::synchronize); }
};

std::shared_ptr<const LoadedModule> load(const Session& session, const std::string& binary);
bool has_kernel(const LoadedModule& module, const std::string& symbol);

class CudaProgram final : public Program {
 public:
  CudaProgram(std::shared_ptr<const LoadedModule> module, const std::string& symbol);
  CudaProgram(std::shared_ptr<const LoadedModule> module, Signature signature);

  const Limits& limits() const override { return limits_; }
  const Signature* signature() const override { return &signature_; }
  Function function() const { return function_; }

 private:
  int attribute(int which) const;

  std::shared_ptr<const LoadedModule> module_;
  Function function_ = nullptr;
  Limits limits_;
  Signature signature_;
};

}  // namespace cyoffload::device::cuda
