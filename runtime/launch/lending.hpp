// What compiled modules call about the buffers that Arrays lend them.
#pragma once

#include <span>

#include "cyoffload.h"

namespace cyoffload::launch {

// `raise` sets a DeviceError.
const cyoffload_lending* lending_table(int (*raise)(const char* message));

// The Exports that a call names. A module of an earlier version names none.
inline std::span<void* const> lent_to(const cyoffload_call& call) {
  if (call.size <= offsetof(cyoffload_call, lent)) return {};
  return {call.lent, static_cast<size_t>(call.lent_count)};
}

}  // namespace cyoffload::launch
