#pragma once

#include "device/kernel_cache.hpp"
#include "device/opencl/session.hpp"

namespace cyoffload::device::opencl {

std::unique_ptr<Program> build(const Session& session, const Info& info, const KernelCache& cache,
                               const Source& source);

}  // namespace cyoffload::device::opencl
