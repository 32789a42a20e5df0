// Builds regions that visit the items of strided operands. Extents, strides and scalars are inputs,
// so one region serves every shape of its rank.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "array/layout.hpp"
#include "array/number.hpp"
#include "ir/region.hpp"

namespace cyoffload::array {

enum class Fold : uint8_t { Sum, Min, Max };

// Operands are numbered by the caller, arrays and scalars together.
class Nest {
 public:
  explicit Nest(int rank);  // At least 1.

  const ir::Expr& extent(int axis) const { return extents_[axis]; }
  const std::vector<ir::Expr>& counters() const { return counters_; }
  // One that has no loop. A launch gives these after the nest's own.
  ir::Expr extra_extent();

  // Each operand is declared once. An array has the nest's shape, unless it is given another.
  ir::ArrayId array(int operand, Element element, std::vector<ir::Expr> extents = {});
  Number scalar(int operand, Element element);

  // These add statements to the innermost loop. Indexes are the counters, unless others are given.
  Number load(ir::ArrayId array, const std::vector<ir::Expr>& indexes = {});
  void store(ir::ArrayId array, const Number& value);  // Converts it.
  Number keep(const Number& value);                    // In new variables.
  void assign(const Number& variables, const Number& value);
  void repeat(const ir::Expr& trips, const std::function<void(const ir::Expr& counter)>& body);
  void only_if(const ir::Expr& condition, const std::function<void()>& body);

  // Folds the values of all iterations into the region's result: see `Slots::result`. Min and Max
  // take no complex numbers, and give NaN if any value is one.
  void reduce(Fold fold, const Number& value);

  // As the frontend would have written it: not yet prepared.
  ir::Region finish() const;

 private:
  ir::Expr input(std::string name, ir::Type type);
  ir::Expr result(std::string name, ir::Type type);
  ir::Block collect(const std::function<void()>& body);

  ir::Region region_;
  std::vector<ir::Expr> extents_, counters_;
  int extra_extents_ = 0;
  std::vector<Element> elements_;  // By array.
  ir::Block body_;
};

struct Input {
  Element element;
  bool is_scalar = false;

  bool operator==(const Input&) const = default;
};

using Formula = std::function<Number(Nest& nest, std::span<const Number> inputs)>;

// Operand 0 is the output, and the inputs follow.
ir::Region elementwise(int rank, Element output, std::span<const Input> inputs,
                       const Formula& formula);
// The inputs are operands 0, 1, ... The formula's type is the result's.
ir::Region reduction(int rank, Fold fold, std::span<const Input> inputs, const Formula& formula);

// What a launch gives for an operand.
struct Operand {
  void* data = nullptr;  // Of an array's item 0.
  const int64_t* strides = nullptr;
  ir::Value real{}, imag{};  // Of a scalar, encoded as a slot is.
};

// Fills in the slots of a nest's region, as it was built or after `prepare`.
class Slots {
 public:
  explicit Slots(const ir::Region& region);

  size_t size() const { return sources_.size(); }

  std::vector<ir::Value> pack(std::span<const int64_t> extents,
                              std::span<const Operand> operands) const;
  // The slots must be zeros. The results start as the identity of `fold`.
  void pack_into(std::span<ir::Value> slots, std::span<const int64_t> extents,
                 std::span<const Operand> operands, Fold fold) const;
  // A reduction's result, as a scalar, from the slots after the launch.
  Operand result(std::span<const ir::Value> slots) const;

 private:
  struct Source {
    char kind;  // The first letter of its name.
    int number, axis;
    ir::Type type;
  };
  std::vector<Source> sources_;
};

}  // namespace cyoffload::array
