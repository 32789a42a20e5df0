#pragma once

#include <map>
#include <vector>

#include "ir/region.hpp"

namespace cyoffload::transform {

// The expressions of loops and loads over nothing but counters and `in` variables, so that they can
// be computed for other iterations than the current one.
class ClosedForms {
 public:
  explicit ClosedForms(const ir::Region& region);

  // For a loop its begin, end and step; for a load its indexes and then its offset. Empty if one of
  // them has no such form.
  std::vector<ir::Expr> of(ir::StmtId id) const;

 private:
  void walk(const ir::Block& block, std::map<ir::VarId, ir::Expr>& known);

  std::map<ir::StmtId, std::vector<ir::Expr>> forms_;
};

}  // namespace cyoffload::transform
