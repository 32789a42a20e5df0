// What compiled modules call about the buffers that Arrays lend them.
#pragma once

#include "cyoffload.h"

namespace cyoffload::launch {

extern const cyoffload_lending kLending;

// For an error that the calling code cannot raise. The module asks for it once it can.
void defer_failure(const char* message) noexcept;

}  // namespace cyoffload::launch
