// S-expressions, the syntax of everything that modules embed.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cyoffload::ir {

// Each accessor throws InvalidRegion when the expression has another shape.
class Sexpr {
 public:
  // The result points into `text`.
  static Sexpr read(std::string_view text);

  bool is_atom() const { return !atom_.empty(); }
  std::string_view atom() const;
  int64_t integer() const;
  const std::vector<Sexpr>& items() const;
  size_t size() const { return items().size(); }
  const Sexpr& operator[](size_t index) const;
  std::string_view head() const { return (*this)[0].atom(); }
  void expect_size(size_t count) const;

 private:
  static Sexpr read_next(std::string_view& rest, int depth);

  std::string_view atom_;
  std::vector<Sexpr> items_;
};

}  // namespace cyoffload::ir
