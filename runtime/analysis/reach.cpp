#include "analysis/reach.hpp"

#include "analysis/access.hpp"

namespace cyoffload::analysis {

using namespace ir;

Accesses accesses_of(const Facts& facts, const Transfers& transfers, ArrayId array) {
  Accesses found;
  for (const Access& access : facts.accesses) {
    if (access.array() == array || transfers.arrays[access.array()].twin_of == array)
      found.push_back(&access);
  }
  return found;
}

Range reach(const Facts& facts, const Transfer& transfer, const Accesses& accesses, int axis,
            int64_t begin, int64_t end) {
  const Affine counter = Affine::of(facts.counter());
  const Constraints iterations{counter - Affine{begin, {}}, Affine{end - 1, {}} - counter};
  if (transfer.written) {
    const Interval& interval = (*transfer.written)[axis];
    return {range_of(interval.first, facts.symbols, iterations).low,
            range_of(interval.last, facts.symbols, iterations).high};
  }
  Range all{0, -1};
  for (const Access* access : accesses) {
    Constraints constraints = access->constraints;
    constraints.insert(constraints.end(), iterations.begin(), iterations.end());
    all = hull(all, transfer.packed ? range_of(access->indexes[axis], facts.symbols, constraints)
                                    : bytes_of(*access, facts, iterations));
  }
  const ArrayId array = accesses[0]->array();
  if (transfer.packed) return intersection(all, {0, facts.arrays[array].extents[axis] - 1});
  return intersection(all, facts.region->arrays[array].storage == Storage::View
                               ? span_of(facts, array)
                               : *facts.arrays[array].touched);
}

}  // namespace cyoffload::analysis
