// Where in its array an access falls.
#pragma once

#include "analysis/facts.hpp"

namespace cyoffload::analysis {

// Completes an access whose indexes, offset and constraints are known.
void locate(Access& access, const Facts& facts);

// At a launch: the bytes of a view, from its data.
Range span_of(const Facts& facts, ir::ArrayId array);

// At a launch: the bytes that the access may touch, from the array's data.
Range bytes_of(const Access& access, const Facts& facts, const Constraints& also = {});

// Whether the form is always a multiple of `bytes`.
bool is_multiple(const Affine& form, Wide bytes);

// Whether the form really takes both ends of its range: the access always runs, in
// loops of fixed length, and only their counters go into the form.
bool reaches_its_extremes(const Access& access, const Affine& form, const Facts& facts);

}  // namespace cyoffload::analysis
