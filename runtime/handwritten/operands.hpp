// The arrays of one launch of a handwritten kernel, which sees each as dense and in C order.
// Arrays in ordinary memory, and views that are not so, get a stand-in on the device.
#pragma once

#include <vector>

#include "array/recipes.hpp"
#include "handwritten/arguments.hpp"
#include "launch/fleet.hpp"

namespace cyoffload::handwritten {

class Operands {
 public:
  Operands(array::Recipes& recipes, launch::Member& member) : recipes_(recipes), member_(member) {}

  // The array is to be the kernel's argument number `place`. Nothing moves yet.
  // Throws std::invalid_argument if a write could reach another operand.
  void add(const Argument& argument, const device::Parameter& parameter, size_t place);

  // Fills in the arrays' places, and launches. It waits only to write ordinary memory.
  launch::Traffic run(const device::Program& program, const compile::Shape& shape,
                      std::span<device::Argument> arguments);

 private:
  struct Operand {
    const Argument* argument;
    std::vector<size_t> places;
    bool written = false;
    int64_t alignment = 1;
    array::View stand_in;

    const array::View& seen() const { return stand_in.storage ? stand_in : argument->view; }
  };

  void make_stand_in(Operand& operand);
  void copy_back(const Operand& operand);
  void copy(const array::View& to, const array::View& from);

  array::Recipes& recipes_;
  launch::Member& member_;
  std::vector<Operand> operands_;
  launch::Traffic traffic_;
};

}  // namespace cyoffload::handwritten
