// The parts of the vector dialect.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "emit/dialect.hpp"

namespace cyoffload::emit {

// Integers narrower than 32 bits are held extended to 32. A vector of bools is a mask register
// under AVX-512, and otherwise a whole register of lanes that are 0 or -1.
class VectorSpeller {
 public:
  VectorSpeller(int instruction_set, bool fastmath, std::vector<std::string>& calls)
      : instruction_set_(instruction_set), fastmath_(fastmath), calls_(calls) {}

  Spelling type(ir::Type type) const;
  std::optional<Spelling> operation(const ir::Node& node) const;

 private:
  using Text = std::string;
  using Node = ir::Node;

  bool avx512() const;
  ir::Type held_as(ir::Type type) const;

  // A call to a function of the node's operands, named a, b, c and d. In `body`, for the vector
  // type `subject`, @T is its name and @U that of its unsigned kind, @N its lanes, @V the
  // intrinsics' name for it, @_ their prefix and @S their suffix, @E its element in memory and @B
  // that element's size. @R is the result's type.
  Spelling define(const Node& node, std::string_view stem, Text body, ir::Type subject,
                  std::vector<Text> needs = {}) const;
  // The same for a function that returns `value`, an expression over `parameter(node, k)`.
  Spelling define(const Node& node, std::string_view stem, const ir::Expr& value) const;
  static ir::Expr parameter(const Node& node, size_t index);
  // Prints the expression, adding what it needs.
  Text print(const ir::Expr& expr, std::vector<Text>& needs) const;
  // A vector whose lane k is `lane(k)`.
  Text of_lanes(ir::Type type, const std::function<Text(int)>& lane) const;
  Spelling lane_by_lane(const Node& node, const ir::Expr& scalar_form) const;
  Spelling lane_by_lane(const Node& node) const;
  Text mask_for(ir::Type type, const Text& mask) const;

  // vector_arithmetic.cpp
  Spelling arithmetic(const Node& node) const;
  Spelling integer_arithmetic(const Node& node) const;
  Spelling logic(const Node& node) const;
  Spelling comparison(const Node& node) const;
  Spelling selection(const Node& node) const;
  Spelling popcount(const Node& node) const;
  Spelling conversion(const Node& node) const;
  Spelling resizing(const Node& node) const;
  Spelling to_float(const Node& node) const;
  Spelling to_integer(const Node& node) const;
  Text extended(ir::Type type, const Text& value) const;

  // vector_calls.cpp
  Spelling call(const Node& node) const;
  Spelling library_call(const Node& node) const;

  // vector_memory.cpp
  Spelling load(const Node& node) const;
  Spelling load_strided(const Node& node) const;
  Spelling gather(const Node& node) const;
  Spelling store(const Node& node) const;
  Spelling store_strided(const Node& node) const;
  Spelling intrinsic(const Node& node) const;

  int instruction_set_;
  bool fastmath_;
  std::vector<std::string>& calls_;
};

}  // namespace cyoffload::emit
