#pragma once

#include <dlfcn.h>

#include <string>

#include "device/device.hpp"

namespace cyoffload::device {

// A driver's shared library. It is never unloaded, because drivers leave threads running.
class Library {
 public:
  explicit Library(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (!handle_) throw Error(Fault::Lost, dlerror());
  }

  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, symbol));
    if (!function) throw Error(Fault::Lost, std::string("the library lacks ") + symbol);
  }

 private:
  void* handle_;
};

}  // namespace cyoffload::device
