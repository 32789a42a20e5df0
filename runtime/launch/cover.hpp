// Shows many lengths safe for OpenMP with one analysis. Fewer iterations of the same loop make only
// some of the same accesses, so what holds for a longer launch holds for them.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "launch/analysed.hpp"

namespace cyoffload::launch {

class Loaded;

class Cover {
 public:
  // For launches that differ from this one only in their trips, and in first extents that the loop
  // does not read. Null unless the original loop may use its threads for them all.
  static std::unique_ptr<const Cover> around(const Loaded& loaded, const analysis::Facts& facts,
                                             const ir::Value* arguments);

  bool holds(const ir::Value* arguments) const;

 private:
  struct Limit {
    int slot;
    int64_t least, most;
  };
  struct View {
    int slot, rows_slot;  // The second is -1 if the first extent may not change.
    int64_t rows, row_stride;
    int64_t low, high;  // The bytes of a row, from its address; `high` is past the last.
    bool written = false;

    std::pair<uintptr_t, uintptr_t> hull(const ir::Value* arguments) const;
  };

  std::vector<Limit> limits_;
  std::vector<View> views_;
};

}  // namespace cyoffload::launch
