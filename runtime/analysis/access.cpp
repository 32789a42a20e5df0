#include "analysis/access.hpp"

#include <algorithm>

namespace cyoffload::analysis {

using namespace ir;

namespace {

// Whether the form is shown to lie in the range. If it comes from data, that is assumed anyway.
bool confine(Access& access, const Affine& form, const Range& allowed, const Facts& facts) {
  if (range_of(form, facts.symbols, access.constraints).within(allowed)) return true;
  if (from_data(form, facts.symbols)) {
    access.constraints.push_back(form + -allowed.low);
    access.constraints.push_back(form * -1 + allowed.high);
  }
  return false;
}

}  // namespace

void locate(Access& access, const Facts& facts) {
  const Array& array = facts.region->arrays[access.array()];
  const ArrayFacts& about = facts.arrays[access.array()];
  const Range item{0, array.itemsize - access.bytes()};
  const bool is_view = array.storage == Storage::View;
  access.address = access.offset;
  // With no indexes there is only the item to be in, so an offset from data is taken to be there.
  const bool assumed_in_item =
      array.rank() == 0 && array.itemsize > 0 && from_data(access.offset, facts.symbols);
  access.in_item = range_of(access.offset, facts.symbols, access.constraints).within(item);
  access.by_index = is_view && (access.in_item || assumed_in_item);
  access.in_bounds = access.in_item;
  if (!facts.at_launch) return;
  for (int axis = 0; axis < array.rank(); ++axis) {
    const Affine& index = access.indexes[axis];
    access.address = access.address + index * about.strides[axis];
    if (!access.in_item || confine(access, index, {0, about.extents[axis] - 1}, facts)) continue;
    access.in_bounds = false;
    access.by_index &= from_data(index, facts.symbols);
  }
  if (access.in_item || array.itemsize == 0) return;
  const Range span = span_of(facts, access.array());
  access.in_bounds =
      confine(access, access.address, {span.low, span.high - access.bytes() + 1}, facts);
}

Range span_of(const Facts& facts, ArrayId array) {
  const ArrayFacts& about = facts.arrays[array];
  Range span{0, facts.region->arrays[array].itemsize - 1};
  for (size_t axis = 0; axis < about.extents.size(); ++axis) {
    if (about.extents[axis] <= 0) return {0, -1};
    (about.strides[axis] < 0 ? span.low : span.high) +=
        Wide{about.extents[axis] - 1} * about.strides[axis];
  }
  return span;
}

Range bytes_of(const Access& access, const Facts& facts, const Constraints& also) {
  Constraints constraints = access.constraints;
  constraints.insert(constraints.end(), also.begin(), also.end());
  Range bytes = range_of(access.address, facts.symbols, constraints);
  if (bytes.empty()) return bytes;
  bytes.high += access.bytes() - 1;
  const bool is_view = facts.region->arrays[access.array()].storage == Storage::View;
  // The range of a product is so loose that it would take in whatever lies beside the view.
  const bool is_estimated = std::ranges::any_of(access.address.terms, [&](const Term& term) {
    return facts.symbols[term.symbol].counts == kNoStmt;
  });
  const bool confined = access.by_index || access.in_bounds || is_estimated ||
                        from_data(access.address, facts.symbols);
  return is_view && confined ? intersection(bytes, span_of(facts, access.array())) : bytes;
}

bool is_multiple(const Affine& form, Wide bytes) {
  return form.constant % bytes == 0 && std::ranges::all_of(form.terms, [bytes](const Term& term) {
           return term.factor % bytes == 0;
         });
}

bool reaches_its_extremes(const Access& access, const Affine& form, const Facts& facts) {
  return access.certain &&
         std::ranges::all_of(access.loops,
                             [&](StmtId loop) { return facts.stmts[loop].trips.single(); }) &&
         std::ranges::all_of(form.terms, [&](const Term& term) {
           return facts.symbols[term.symbol].counts != kNoStmt;
         });
}

}  // namespace cyoffload::analysis
