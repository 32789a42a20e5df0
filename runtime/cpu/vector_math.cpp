#include "cpu/vector_math.hpp"

#include <dlfcn.h>

namespace cyoffload::cpu {

void* find_vector_function(const std::string& symbol) {
  // Never closed, since plans keep the addresses.
  void* library = dlopen("libmvec.so.1", RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : dlsym(library, symbol.c_str());
}

}  // namespace cyoffload::cpu
