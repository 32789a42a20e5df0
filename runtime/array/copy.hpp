// Copies and fills of host views. The runtime makes their regions, so modules hold no code for
// them.
#pragma once

#include <string>

#include "cyoffload.h"

namespace cyoffload::launch {
struct Runtime;
}

namespace cyoffload::array {

// As `cyoffload_table::copy`. After any exception but schedule::NoSuchDevice, such as for shapes
// that do not agree, the caller's own code can still do the copy.
int32_t copy_view(launch::Runtime& runtime, cyoffload_copy_site* site, cyoffload_call& call,
                  const cyoffload_view& to, const cyoffload_view& from);

// The IR of such a region.
std::string copy_ir(int rank, int64_t itemsize, int64_t part_size, bool fills);

}  // namespace cyoffload::array
