#pragma once

#include "device/opencl/session.hpp"
#include "device/signature.hpp"

namespace cyoffload::device::opencl {

class OpenClProgram final : public Program {
 public:
  OpenClProgram(const Session& session, cl_program program, const std::string& entry);

  const Limits& limits() const override { return limits_; }
  const Signature* signature() const override { return &signature_; }
  void set_signature(Signature signature) { signature_ = std::move(signature); }
  cl_kernel kernel() const { return kernel_.get(); }

 private:
  KernelHandle kernel_;
  Limits limits_;
  Signature signature_;
};

}  // namespace cyoffload::device::opencl
