#pragma once

#include "device/cuda/session.hpp"

namespace cyoffload::device::cuda {

std::unique_ptr<Queue> make_queue(const Session& session);

}  // namespace cyoffload::device::cuda
