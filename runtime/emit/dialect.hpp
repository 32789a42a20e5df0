// What differs between target languages.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "emit/language.hpp"
#include "ir/expr.hpp"

namespace cyoffload::emit {

struct Spelling {
  std::string pattern;                   // `$0`, `$1`, ... stand for the operands.
  std::vector<std::string> definitions;  // Functions and types that the pattern needs, in order.
};

struct Dialect {
  std::function<Spelling(ir::Type)> type;
  // The type through which a value is read from memory and written to it.
  std::function<Spelling(ir::Type)> type_in_memory;
  // Nothing leaves the operation to the spelling that the languages share for scalars.
  std::function<std::optional<Spelling>(const ir::Node&)> operation;
  std::string global_space, group_space;  // Qualify pointers.
  std::string group_declaration;          // Qualifies a Group array.
  Spelling unlikely;                      // Wraps `$0`, the condition of a guard.
  std::string local_declaration = "";     // Qualifies a Local array.
};

// For C, this is portable scalar code.
const Dialect& dialect_of(Language language);

}  // namespace cyoffload::emit
