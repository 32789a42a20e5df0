// Files whose text goes into every module.
#pragma once

namespace cyoffload::compile {

extern const char* const kInterfaceText;  // include/cyoffload.h
extern const char* const kPreludeText;    // prelude.h.in

}  // namespace cyoffload::compile
