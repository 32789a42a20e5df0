// Integers that are linear in a loop's counter but for its first and last iterations, as an index
// is that is clamped to an array's edge, mirrored there or wrapped around it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ir/region.hpp"

namespace cyoffload::transform {

inline constexpr int64_t kFarFromWrapping = int64_t{1} << 40;

// It holds where `slope * counter + least >= 0`, if neither is larger in size than that. The slope
// is -1, 0 or 1.
struct Need {
  int64_t slope;
  ir::Expr least;
};
using Needs = std::vector<Need>;

// Those that are new.
void add_needs(Needs& needs, const Needs& more);

// `slope * counter`, plus multiples of inner loops' counters, plus what the loop does not change.
struct EdgeForm {
  int64_t slope = 0;
  std::map<ir::VarId, int64_t> inner;
  ir::Expr rest = ir::integer(0);
  Needs needs;          // The integer has this value wherever they all hold.
  bool mended = false;  // A choice or a remainder was taken to go one way.

  bool is_steady() const { return slope == 0 && inner.empty() && needs.empty(); }
};

// Follows one iteration of a loop, statement by statement.
class EdgeForms {
 public:
  // What is known at one point.
  struct Known {
    std::map<ir::VarId, EdgeForm> integers;
    std::map<std::pair<ir::VarId, bool>, Needs> conditions;  // For a variable to be true, or false.

    void forget(const std::set<ir::VarId>& variables);
  };

  EdgeForms(ir::Region& region, const ir::Stmt& loop);

  std::optional<EdgeForm> of(const ir::Expr& expr);
  ir::Expr spell(const EdgeForm& form) const;

  void assign(const ir::Stmt& stmt);
  void enter(const ir::Stmt& inner_loop);
  // After a branch, of which `known` is for the arm not taken.
  void join(const ir::Stmt& branch, const Known& before, const Known& taken);

  Known known;
  ir::Block preamble;  // Must run before the loop.

 private:
  std::optional<EdgeForm> computed(const ir::Expr& expr);
  std::optional<EdgeForm> remainder(const ir::Expr& expr);
  std::optional<EdgeForm> chosen(const ir::Expr& condition, std::optional<EdgeForm> if_true,
                                 std::optional<EdgeForm> if_false);
  std::optional<Needs> needs_of(const ir::Expr& condition, bool outcome);
  std::optional<Needs> not_negative(const EdgeForm& form) const;
  ir::Expr least_of(const EdgeForm& form) const;

  ir::Region& region_;
  const ir::Expr counter_, middle_;
  const std::set<ir::VarId> changed_;
  std::map<ir::VarId, std::pair<ir::Expr, ir::Expr>> inner_;  // First and last values.
};

}  // namespace cyoffload::transform
