// Prints statements in any of the C-like languages.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "emit/dialect.hpp"
#include "ir/region.hpp"

namespace cyoffload::emit {

// The arrays that its text would name.
std::set<ir::ArrayId> arrays_in(const ir::Block& block);

class Printer {
 public:
  Printer(const ir::Region& region, const Dialect& dialect) : region_(region), dialect_(dialect) {}

  // Names are made from numbers and plain letters, so that users' names cannot clash with anything.
  std::string variable(ir::VarId id) const;
  std::string array(ir::ArrayId id) const;  // A `char*` to its data.
  std::string type(ir::Type type);
  std::string expression(const ir::Expr& expr);

  // Declares the variables that the block uses, other than `in` ones, and the Local and Group
  // arrays of constant size that it uses.
  std::string declarations(const ir::Block& block);

  // `fail`, `leave` and `allocate` of a size that is not constant must have been replaced.
  std::string statements(const ir::Block& block, int depth = 1);

  // The dialect's definitions that the text printed so far needs, each once, in order.
  const std::vector<std::string>& definitions() const { return definitions_; }

 private:
  std::string statement(const ir::Stmt& stmt, int depth);
  std::string place(const ir::Stmt& stmt);
  std::string spell(const Spelling& spelling, const std::vector<std::string>& operands);

  const ir::Region& region_;
  const Dialect& dialect_;
  std::vector<std::string> definitions_;
};

}  // namespace cyoffload::emit
