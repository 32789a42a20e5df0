// How a handwritten kernel's threads are divided into groups.
#pragma once

#include "array/layout.hpp"
#include "device/device.hpp"

namespace cyoffload::handwritten {

// Exactly `global` threads, since the kernel need not test its index. With no `local`, the groups
// are chosen here. Throws std::invalid_argument if the kernel cannot be launched so.
compile::Shape shape_of(const array::Extents& global, const array::Extents& local,
                        const device::Limits& limits);

}  // namespace cyoffload::handwritten
