// Ufuncs and copies of views, on a device. They return false if the device cannot do the work,
// and the output is then unchanged. Shapes that do not fit throw std::invalid_argument.
#pragma once

#include <span>
#include <string_view>

#include "array/recipes.hpp"
#include "array/view.hpp"

namespace cyoffload::array {

// An input: a view or, without one, a scalar.
struct Term {
  const View* view = nullptr;
  Element element{};  // What the ufunc's loop takes it as.
  ir::Value real{}, imag{};
};

// Of a new result: the inputs' broadcast shape, in their order of axes if they agree on one.
Layout result_layout(std::span<const Term> inputs, int64_t itemsize);

// `find_ufunc` knows the name. The output may overlap the inputs.
bool apply(Recipes& recipes, launch::Member& member, std::string_view ufunc, const View& output,
           std::span<const Term> inputs);

// Broadcasts, and converts as NumPy's `astype` does. Opaque items go only to their own type.
bool copy(Recipes& recipes, launch::Member& member, const View& output, const View& input);

}  // namespace cyoffload::array
