#pragma once

#include <string>

namespace cyoffload::cpu {

// A function of glibc's libmvec, by its symbol. Null where the system lacks it.
void* find_vector_function(const std::string& symbol);

}  // namespace cyoffload::cpu
