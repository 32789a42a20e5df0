#pragma once

#include "device/opencl/session.hpp"

namespace cyoffload::device::opencl {

std::unique_ptr<Queue> make_queue(const Session& session);

}  // namespace cyoffload::device::opencl
