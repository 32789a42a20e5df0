#include "emit/printer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "emit/scalar_spelling.hpp"
#include "ir/rounding.hpp"
#include "ir/walk.hpp"

namespace cyoffload::emit {

using namespace ir;

namespace {

std::string identifier(char prefix, int id, const std::string& name) {
  std::string text = fmt::format("{}{}", prefix, id);
  bool after_gap = true;
  for (const unsigned char letter : name.substr(0, 24)) {
    const bool plain = letter < 128 && std::isalnum(letter) != 0;
    if (plain && after_gap) text += '_';
    if (plain) text += static_cast<char>(letter);
    after_gap = !plain;
  }
  return text;
}

}  // namespace

std::set<ArrayId> arrays_in(const Block& block) {
  std::set<ArrayId> arrays;
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (stmt.touches_memory()) arrays.insert(stmt.place.array);
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        if (node->op == Op::Address) arrays.insert(node->id);
      });
    });
  });
  return arrays;
}

std::string Printer::variable(VarId id) const {
  return identifier('v', id, region_.variables[id].name);
}

std::string Printer::array(ArrayId id) const {
  return identifier('a', id, region_.arrays[id].name);
}

std::string Printer::type(Type type) { return spell(dialect_.type(type), {}); }

std::string Printer::spell(const Spelling& spelling, const std::vector<std::string>& operands) {
  for (const std::string& definition : spelling.definitions) {
    if (std::ranges::count(definitions_, definition) == 0) definitions_.push_back(definition);
  }
  std::string text;
  for (const char* next = spelling.pattern.c_str(); *next != '\0'; ++next) {
    if (*next == '$') {
      text += operands.at(*++next - '0');
    } else {
      text += *next;
    }
  }
  return text;
}

std::string Printer::expression(const Expr& expr) {
  if (expr->op == Op::Variable) return variable(expr->id);
  std::vector<std::string> operands;
  for (const Expr& operand : expr->operands) operands.push_back(expression(operand));
  if (expr->op == Op::Address) return fmt::format("({} + {})", array(expr->id), operands[0]);
  const auto spelling = dialect_.operation(*expr);
  return spell(spelling ? *spelling : scalar_spelling(*expr, dialect_), operands);
}

std::string Printer::declarations(const Block& block) {
  std::set<VarId> variables = assigned_in(block);
  variables.merge(read_in(block));
  for_each_stmt(block, [&](const Stmt& stmt) {
    if (stmt.kind == Kind::For) variables.erase(stmt.var);
  });
  std::string text;
  for (const VarId id : variables) {
    const Variable& var = region_.variables[id];
    if (var.in) continue;
    text += fmt::format("  {} {} = {};\n", type(var.type), variable(id),
                        var.type.lanes == 1 ? "0" : "{0}");
  }
  for (const ArrayId id : arrays_in(block)) {
    const Array& memory = region_.arrays[id];
    if (memory.on_host() || memory.itemsize == 0) continue;
    const bool shared = memory.storage == Storage::Group;
    text +=
        fmt::format("  {0}{1} {2}_words[{3}];\n  {4}char* const {2} = ({4}char*){2}_words;\n",
                    shared ? dialect_.group_declaration : dialect_.local_declaration, type(kI64),
                    array(id), divide_up(memory.itemsize, 8), shared ? dialect_.group_space : "");
  }
  return text;
}

std::string Printer::statements(const Block& block, int depth) {
  std::string text;
  for (const Stmt& stmt : block) {
    if (stmt.kind != Kind::Allocate) text += statement(stmt, depth);
  }
  return text;
}

std::string Printer::place(const Stmt& stmt) {
  const Array& memory = region_.arrays[stmt.place.array];
  std::string sum = array(stmt.place.array);
  // Plain signed arithmetic, which compilers turn into pointer steps.
  for (int axis = 0; axis < memory.rank(); ++axis) {
    sum += fmt::format(" + {} * {}", expression(stmt.place.indexes[axis]),
                       expression(memory.strides[axis]));
  }
  if (as_integer(stmt.place.offset) != 0) sum += " + " + expression(stmt.place.offset);
  const bool on_stack = memory.storage == Storage::Local && memory.itemsize > 0;
  const std::string space = memory.storage == Storage::Group ? dialect_.group_space
                            : on_stack                       ? ""
                                                             : dialect_.global_space;
  return fmt::format("*({}{}*)({})", space, spell(dialect_.type_in_memory(stmt.element), {}), sum);
}

std::string Printer::statement(const Stmt& stmt, int depth) {
  const std::string indent(2 * static_cast<size_t>(depth), ' ');
  const auto line = [&](const std::string& text) { return indent + text + "\n"; };
  const auto braces = [&](const Block& block) {
    return "{\n" + statements(block, depth + 1) + indent + "}";
  };
  const auto operand = [&](int k) { return expression(stmt.operands[k]); };
  switch (stmt.kind) {
    case Kind::Set:
      return line(fmt::format("{} = {};", variable(stmt.var), operand(0)));
    case Kind::Load:
      return line(fmt::format("{} = {};", variable(stmt.var), place(stmt)));
    case Kind::Store:
      return line(fmt::format("{} = {};", place(stmt), operand(0)));
    case Kind::Update: {
      const std::string target = place(stmt);
      const Expr held = intrinsic("(" + target + ")", stmt.element);
      return line(fmt::format("{} = {};", target, expression(updated_value(stmt, held))));
    }
    case Kind::If: {
      const std::string condition = operand(0);
      // Without `!!`, Clang warns of a comparison in two pairs of parentheses.
      std::string text = fmt::format(
          "if ({}) ", stmt.unlikely ? spell(dialect_.unlikely, {condition}) : "!!" + condition);
      text += braces(stmt.body);
      return line(stmt.otherwise.empty() ? text : text + " else " + braces(stmt.otherwise));
    }
    case Kind::For: {
      const std::string head =
          fmt::format("for ({0} {1} = {2}, {1}_end = {3}; {1} < {1}_end; {1} += {4}) ",
                      type(region_.variables[stmt.var].type), variable(stmt.var), operand(0),
                      operand(1), operand(2));
      const std::string hint =
          stmt.number > 0 ? fmt::format("#pragma unroll {}\n", stmt.number) : "";
      return hint + line(head + braces(stmt.body));
    }
    case Kind::Loop:
      return line("for (;;) " + braces(stmt.body));
    case Kind::Block: {
      const bool used = any_stmt(stmt.body, [&](const Stmt& inner) {
        return inner.kind == Kind::Exit && inner.number == stmt.number;
      });
      return statements(stmt.body, depth) + (used ? line(fmt::format("end{}:;", stmt.number)) : "");
    }
    case Kind::Exit:
      return line(fmt::format("goto end{};", stmt.number));
    case Kind::Effect:
      return line(operand(0) + ";");
    default:
      throw std::logic_error("`fail` or `leave` reached the printer");
  }
}

}  // namespace cyoffload::emit
