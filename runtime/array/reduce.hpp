// Sums, extremes and means of a view over any axes, on a device.
#pragma once

#include "array/recipes.hpp"
#include "array/view.hpp"

namespace cyoffload::array {

enum class Reduction : uint8_t { Sum, Min, Max, Mean };

// Of a new result. Each of `axes`, which are counted from 0, keeps one item.
Layout reduced_layout(const Layout& input, const Extents& axes, int64_t itemsize);

// The output has that layout, or no axes, and its own storage. Its type is the one to compute in.
// The input is not empty. False if the device cannot do the work.
bool reduce(Recipes& recipes, launch::Member& member, Reduction reduction, const View& output,
            const View& input);

}  // namespace cyoffload::array
