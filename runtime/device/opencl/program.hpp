#pragma once

#include "device/opencl/session.hpp"

namespace cyoffload::device::opencl {

class OpenClProgram final : public Program {
 public:
  OpenClProgram(const Session& session, cl_program program, const std::string& entry);

  const Limits& limits() const override { return limits_; }
  cl_kernel kernel() const { return kernel_.get(); }

 private:
  KernelHandle kernel_;
  Limits limits_;
};

}  // namespace cyoffload::device::opencl
