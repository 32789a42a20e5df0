// A kernel that a user wrote in OpenCL C or CUDA. It is compiled for each device at first use, and
// runs on the device's one queue. Any thread may call any function.
//
// A device is named as in a pin. For "auto", the pin in force and then the arrays decide.
#pragma once

#include <map>
#include <mutex>

#include "array/recipes.hpp"
#include "handwritten/arguments.hpp"
#include "launch/runtime.hpp"

namespace cyoffload::handwritten {

class Kernel {
 public:
  // `language` is "opencl" or "cuda", in any case.
  Kernel(array::Recipes& recipes, std::string source, std::string name, std::string_view language,
         bool contract);

  std::string language() const { return schedule::to_text({kind_}); }

  // Compiles if need be.
  const device::Limits& limits(const std::string& device);

  // Everything is checked before anything moves or runs.
  void launch(const std::string& device, const std::vector<Argument>& arguments,
              const array::Extents& global, const array::Extents& local);

 private:
  struct Built {
    std::unique_ptr<device::Program> program;
    array::Extents global, local;  // Of the latest launch: choosing takes longer than launching.
    compile::Shape shape;
  };

  launch::Member* device_for(const schedule::Pin& pin) const;
  launch::Member& choose(const std::string& device, std::span<const Argument> arguments) const;
  Built& built_for(launch::Member& member);
  compile::Shape shape_for(Built& built, const array::Extents& global, const array::Extents& local);
  void report(launch::Member& member, const compile::Shape& shape, const launch::Traffic& traffic,
              launch::Clock::time_point start, bool follows_pin) const;

  array::Recipes& recipes_;
  launch::Runtime& runtime_;
  const device::Source source_;
  const schedule::Pin::Kind kind_;
  std::mutex mutex_;
  std::map<launch::Member*, Built> built_;
};

}  // namespace cyoffload::handwritten
