#pragma once

#include <memory>

#include "analysis/facts.hpp"

namespace cyoffload::transform {

// A region with the facts of a launch.
struct Restructured {
  ir::Region region;
  analysis::Facts facts;
};

// Where an iteration makes several passes over the same columns, in loops that follow one another
// or lie inside a sum, makes one loop over the columns that holds all the rest, so that it can join
// a grid. Variables and arrays keep their numbers. Null unless the columns are independent.
std::unique_ptr<Restructured> pull_out_columns(const analysis::Facts& facts);

}  // namespace cyoffload::transform
