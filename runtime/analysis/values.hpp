// What can be known of an expression's value on one path through a region.
#pragma once

#include <functional>
#include <optional>

#include "analysis/affine.hpp"

namespace cyoffload::analysis {

struct Known {
  std::optional<Affine> form;  // Always for integers; for a bool, only if it is decided.
  bool is_truth = false;       // It is 0 or 1, and these follow from each:
  Constraints if_true, if_false;
  uint32_t varies = 0;
  bool from_data = false;

  std::optional<Wide> constant() const {
    return form && form->is_constant() ? std::optional(form->constant) : std::nullopt;
  }
};

// What holds on a path. Both lists only grow along it.
struct Path {
  struct Quotient {
    Affine dividend;
    Wide divisor;
    SymbolId symbol;
    bool operator==(const Quotient&) const = default;
  };
  Constraints constraints;
  std::vector<Quotient> quotients;  // So that `i / n` and `i % n` are seen to make up `i`.

  void assume(const Constraints& more);
  void keep_common_part(const Path& other);
};

class Values {
 public:
  using Reader = std::function<Known(ir::VarId)>;

  // Without a launch's arguments, arithmetic that a launch could check is taken not to wrap.
  Values(Symbols& symbols, bool at_launch, Reader read)
      : symbols_(symbols), at_launch_(at_launch), read_(std::move(read)) {}

  // Clears `exact` if an operation may wrap.
  Known evaluate(const ir::Expr& expr, Path& path, bool& exact);

  // Any value of the type.
  Known unknown(ir::Type type, uint32_t varies, bool from_data);

  // One value or the other, each from its own path, as `chooser` decides.
  Known either(ir::Type type, const Known& a, const Path& path_a, const Known& b,
               const Path& path_b, const Known& chooser);

 private:
  Affine fresh(const Range& range, const Known& origin);
  Known selected(const ir::Expr& expr, Path& path, bool& exact);
  void convert(const ir::Node& node, const Known& operand, Known& result);
  void compare(ir::Op op, const Known& a, const Known& b, const Path& path, Known& result) const;
  std::optional<Affine> arithmetic(const ir::Node& node, const Affine& a, const Affine& b,
                                   Path& path, const Known& origin);
  std::optional<Affine> divided(ir::Op op, const Affine& a, const Affine& b, Path& path,
                                const Known& origin);
  std::optional<Affine> bitwise(ir::Op op, const Affine& a, const Affine& b, const Path& path,
                                const Known& origin);
  Affine extremum(ir::Op op, const Affine& a, const Affine& b, const Path& path,
                  const Known& origin);
  Affine one_of(const Affine& a, const Constraints& if_a, const Affine& b, const Constraints& if_b,
                const Known& origin);
  Range range(const Affine& form, const Path& path) const {
    return range_of(form, symbols_, path.constraints);
  }

  Symbols& symbols_;
  bool at_launch_;
  Reader read_;
};

}  // namespace cyoffload::analysis
