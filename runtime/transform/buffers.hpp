#pragma once

#include "transform/device_region.hpp"

namespace cyoffload::transform {

// Points each access at the device's memory: a footprint, or the thread's own scratch. An access
// that is not shown to stay inside is checked first, and one that needs write-back marks sets them.
// A failed check, like `fail`, sets the status and ends the thread's work, or its attempt.
// Strides up to `max_constant_stride` are written into the kernel.
void bind_buffers(DeviceRegion& device, int64_t max_constant_stride);

// The statement that marks the bytes that a store or an update writes, if its array has marks.
ir::Block marks_for(const DeviceRegion& device, const ir::Stmt& write);

}  // namespace cyoffload::transform
