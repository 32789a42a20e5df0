#pragma once

namespace cyoffload::emit {

enum class Language { C, OpenCL, Cuda };

}  // namespace cyoffload::emit
