// Writes the text form.
#include <fmt/format.h>

#include <set>

#include "ir/text.hpp"

namespace cyoffload::ir {
namespace {

std::string type_text(Type type) {
  return type.lanes == 1 ? std::string(type.name()) : fmt::format("{}x{}", type.name(), type.lanes);
}

template <class Named>
std::vector<std::string> unique_names(const std::vector<Named>& things) {
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (const Named& thing : things) {
    std::string name = thing.name;
    while (!taken.insert(name).second) name += fmt::format(".{}", names.size());
    names.push_back(name);
  }
  return names;
}

class Writer {
 public:
  explicit Writer(const Region& region)
      : region_(region),
        variables_(unique_names(region.variables)),
        arrays_(unique_names(region.arrays)) {}

  std::string whole_region() {
    std::string text = fmt::format("(region {}", kVersion);
    if (region_.fastmath) text += "\n  (option fastmath)";
    if (region_.independent) text += "\n  (option independent)";
    for (size_t id = 0; id < variables_.size(); ++id) {
      const Variable& var = region_.variables[id];
      text +=
          fmt::format("\n  (var {} {}{}{}{})", variables_[id], type_text(var.type),
                      var.in ? " in" : "", var.out ? " out" : "", var.reorder ? " reorder" : "");
    }
    for (size_t id = 0; id < arrays_.size(); ++id) {
      text += fmt::format("\n  (array {} {})", arrays_[id], storage(region_.arrays[id]));
    }
    for (const State& state : region_.state) {
      text +=
          fmt::format("\n  (state {} {} {}{})", variables_[state.var], variables_[state.incoming],
                      expr(state.identity), state.commutes ? " commutes" : "");
    }
    text += block(region_.body, 1);
    if (!region_.merge.empty()) text += fmt::format("\n  (merge{})", block(region_.merge, 2));
    return text + ")\n";
  }

  std::string block(const Block& stmts, size_t depth) {
    const std::string new_line = "\n" + std::string(2 * depth, ' ');
    std::string text;
    for (const Stmt& stmt : stmts) {
      if (stmt.line != 0 && stmt.line != line_) {
        line_ = stmt.line;
        text += fmt::format("{}(line {})", new_line, line_);
      }
      text += new_line + "(" + head(stmt);
      if (stmt.kind == Kind::If && !stmt.unlikely) {
        text += " (" + block(stmt.body, depth + 1) + ")";
        text += " (" + block(stmt.otherwise, depth + 1) + ")";
      } else {
        text += block(stmt.body, depth + 1);
      }
      text += ")";
    }
    return text;
  }

 private:
  std::string storage(const Array& array) const {
    const char* dead = array.dead ? " dead" : "";
    switch (array.storage) {
      case Storage::View:
        return fmt::format("view {} ({}) ({}){}", array.itemsize, list(array.extents),
                           list(array.strides), dead);
      case Storage::Pointer:
        return fmt::format("pointer{}", dead);
      case Storage::Local:
        return "local";
      default:
        return fmt::format("group {}", array.itemsize);
    }
  }

  std::string list(const std::vector<Expr>& exprs) const {
    std::string text;
    for (const Expr& item : exprs) text.append(text.empty() ? "" : " ").append(expr(item));
    return text;
  }

  std::string expr(const Expr& node) const {
    const std::string operands = list(node->operands);
    const std::string_view op = name_of(node->op);
    switch (node->op) {
      case Op::Constant:
        return node->type.is_float() ? fmt::format("({} {})", type_text(node->type), node->value.f)
                                     : fmt::format("({} {})", type_text(node->type), node->value.i);
      case Op::Variable:
        return variables_[node->id];
      case Op::Cast:
      case Op::Bitcast:
        return fmt::format("({} {} {})", op, type_text(node->type), operands);
      case Op::Call:
        return fmt::format("(call {} {})", node->function->name, operands);
      case Op::Address:
        return fmt::format("(address {} {})", arrays_[node->id], operands);
      case Op::Intrinsic:
        return fmt::format("({}{}{})", node->name, operands.empty() ? "" : " ", operands);
      default:
        return fmt::format("({} {})", op, operands);
    }
  }

  std::string place(const Place& at) const {
    return fmt::format("{} ({}) {}", arrays_[at.array], list(at.indexes), expr(at.offset));
  }

  std::string head(const Stmt& stmt) const {
    const std::string operands = list(stmt.operands);
    switch (stmt.kind) {
      case Kind::Set:
        return fmt::format("set {} {}", variables_[stmt.var], operands);
      case Kind::Load:
        return fmt::format("load {} {}", variables_[stmt.var], place(stmt.place));
      case Kind::Store:
        return fmt::format("store {} {}", place(stmt.place), operands);
      case Kind::Update:
        return fmt::format("update {} {} {} {}", name_of(stmt.op), type_text(stmt.element),
                           place(stmt.place), operands);
      case Kind::If:
        return (stmt.unlikely ? "guard " : "if ") + operands;
      case Kind::For:
        return fmt::format("for {} {}", variables_[stmt.var], operands);
      case Kind::Loop:
        return "loop";
      case Kind::Block:
        return fmt::format("block {}", stmt.number);
      case Kind::Exit:
        return fmt::format("exit {}", stmt.number);
      case Kind::Allocate:
        return fmt::format("allocate {} {}", arrays_[stmt.place.array], operands);
      case Kind::Fail:
        return fmt::format("fail {}", stmt.number);
      case Kind::Leave:
        return "leave";
      default:
        return "effect " + operands;
    }
  }

  const Region& region_;
  std::vector<std::string> variables_, arrays_;
  int line_ = 0;
};

}  // namespace

std::string to_text(const Region& region) { return Writer(region).whole_region(); }

std::string to_text(const Region& region, const Block& block) {
  return Writer(region).block(block, 0);
}

}  // namespace cyoffload::ir
