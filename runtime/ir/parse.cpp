// Reads the text form, checking types as it goes.
#include <algorithm>
#include <charconv>
#include <map>
#include <span>

#include "ir/sexpr.hpp"
#include "ir/text.hpp"
#include "ir/verify.hpp"

namespace cyoffload::ir {
namespace {

constexpr int kMaxExpressionDepth = 200;

void require(bool holds, std::string_view subject, std::string_view complaint) {
  if (!holds) throw InvalidRegion(std::string(subject) + " " + std::string(complaint));
}

std::optional<Type> type_named(std::string_view name) {
  const auto* found = std::ranges::find(kScalarNames, name);
  if (found == std::end(kScalarNames)) return std::nullopt;
  return Type{static_cast<Scalar>(found - std::begin(kScalarNames))};
}

Type read_type(const Sexpr& form) {
  const auto type = type_named(form.atom());
  require(type.has_value(), form.atom(), "is not a type");
  return *type;
}

Expr read_constant(Type type, const Sexpr& literal) {
  if (type.is_bool()) return boolean(literal.integer() != 0);
  if (!type.is_float()) return integer(literal.integer(), type);
  const std::string_view text = literal.atom();
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(stop == text.data() + text.size() && error == std::errc(), text, "is not a number");
  return real(value, type);
}

bool accepts(Op op, Type type) {
  switch (op) {
    case Op::Rem:
    case Op::Shl:
    case Op::Shr:
    case Op::Popcount:
      return type.is_integer();
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Not:
      return !type.is_float();
    default:
      return is_comparison(op) || !type.is_bool();
  }
}

std::span<const Sexpr> items_from(const Sexpr& form, size_t first) {
  require(form.size() >= first, "a list", "is too short");
  return std::span(form.items()).subspan(first);
}

bool has_flag(std::span<const Sexpr> flags, std::string_view flag) {
  return std::ranges::any_of(flags, [&](const Sexpr& given) { return given.atom() == flag; });
}

class Parser {
 public:
  Region read_region(const Sexpr& form) {
    require(form.head() == "region", "the text", "is not a region");
    require(form[1].integer() == kVersion, "the region", "was built by a newer cyoffload");
    const Sexpr* merge = nullptr;
    for (const Sexpr& item : items_from(form, 2)) {
      const std::string_view head = item.head();
      if (head == "option") {
        region_.fastmath |= item[1].atom() == "fastmath";
        region_.independent |= item[1].atom() == "independent";
      } else if (head == "var") {
        declare_variable(item);
      } else if (head == "array") {
        declare_array(item);
      } else if (head == "state") {
        declare_state(item);
      } else if (head == "merge") {
        merge = &item;
      } else {
        append(region_.body, read_block({&item, 1}));
      }
    }
    if (merge != nullptr) region_.merge = read_block(items_from(*merge, 1));
    return std::move(region_);
  }

 private:
  using Names = std::map<std::string_view, int>;

  static void declare(Names& names, const Sexpr& name, int id) {
    require(names.emplace(name.atom(), id).second, name.atom(), "is declared twice");
  }

  static int look_up(const Names& names, const Sexpr& name) {
    const auto found = names.find(name.atom());
    require(found != names.end(), name.atom(), "is not declared");
    return found->second;
  }

  void declare_variable(const Sexpr& form) {
    const VarId id = region_.add_variable(std::string(form[1].atom()), read_type(form[2]));
    declare(variables_, form[1], id);
    Variable& var = region_.variables[id];
    const auto flags = items_from(form, 3);
    var.out = has_flag(flags, "out");
    var.in = var.out || has_flag(flags, "in");
    var.reorder = has_flag(flags, "reorder");
  }

  void declare_array(const Sexpr& form) {
    Array array{.name = std::string(form[1].atom())};
    const std::string_view storage = form[2].atom();
    if (storage == "view") {
      array.itemsize = form[3].integer();
      array.extents = read_indexes(form[4]);
      array.strides = read_indexes(form[5]);
    } else {
      require(storage == "pointer" || storage == "local", storage, "is not a kind of array");
      array.storage = storage == "pointer" ? Storage::Pointer : Storage::Local;
    }
    array.dead = has_flag(items_from(form, storage == "view" ? 6 : 3), "dead") || !array.on_host();
    declare(arrays_, form[1], region_.add_array(std::move(array)));
  }

  void declare_state(const Sexpr& form) {
    const VarId var = look_up(variables_, form[1]);
    const Type type = region_.variables[var].type;
    region_.state.push_back({.var = var,
                             .incoming = read_typed(form[2], type)->id,
                             .identity = read_typed(form[3], type),
                             .commutes = has_flag(items_from(form, 4), "commutes")});
  }

  Expr read_typed(const Sexpr& form, Type type, int depth = 0) {
    Expr expr = read_expr(form, depth);
    if (expr->type != type) {
      throw InvalidRegion("line " + std::to_string(line_) + " has " +
                          std::string(expr->type.name()) + " where " + std::string(type.name()) +
                          " belongs, in " +
                          std::string(form.is_atom() ? form.atom() : form.head()));
    }
    return expr;
  }

  std::vector<Expr> read_indexes(const Sexpr& list) {
    std::vector<Expr> indexes;
    for (const Sexpr& item : list.items()) indexes.push_back(read_typed(item, kI64));
    return indexes;
  }

  Expr read_expr(const Sexpr& form, int depth = 0) {
    require(++depth <= kMaxExpressionDepth, "an expression",
            "is nested more than 200 deep.\nAssign parts of it to variables");
    if (form.is_atom()) return region_.read(look_up(variables_, form));
    const std::string_view head = form.head();
    if (const auto type = type_named(head)) return read_constant(*type, form[1]);
    const auto op = op_named(head);
    require(op && *op >= Op::Cast && *op <= Op::Call, head, "is not an operation");
    if (op == Op::Call) return read_call(form, depth);
    if (op == Op::Cast || op == Op::Bitcast) return read_conversion(*op, form, depth);
    if (op == Op::Select) {
      form.expect_size(4);
      const Expr if_true = read_expr(form[2], depth);
      return select(read_typed(form[1], kBool, depth), if_true,
                    read_typed(form[3], if_true->type, depth));
    }
    form.expect_size(is_binary(*op) ? 3 : 2);
    const Expr first = read_expr(form[1], depth);
    require(accepts(*op, first->type), head, "does not take that type");
    return is_binary(*op) ? binary(*op, first, read_typed(form[2], first->type, depth))
                          : unary(*op, first);
  }

  Expr read_conversion(Op op, const Sexpr& form, int depth) {
    form.expect_size(3);
    const Type type = read_type(form[1]);
    const Expr operand = read_expr(form[2], depth);
    if (op == Op::Cast) return cast(type, operand);
    require(type.bytes() == operand->type.bytes() && !type.is_bool(), "bitcast",
            "changes the size");
    return bitcast(type, operand);
  }

  Expr read_call(const Sexpr& form, int depth) {
    const MathFunction* function = find_math_function(form[1].atom());
    require(function != nullptr, form[1].atom(), "is not a known function");
    form.expect_size(2 + function->arity);
    std::vector<Expr> operands{read_expr(form[2], depth)};
    const Type type = operands[0]->type;
    require(type.is_float(), function->name, "takes floats");
    for (const Sexpr& item : items_from(form, 3)) operands.push_back(read_typed(item, type, depth));
    return call(*function, std::move(operands));
  }

  Place read_place(const Sexpr& form, size_t first) {
    return {.array = look_up(arrays_, form[first]),
            .indexes = read_indexes(form[first + 1]),
            .offset = read_typed(form[first + 2], kI64)};
  }

  int read_label(const Sexpr& form) {
    const auto [entry, is_new] = labels_.emplace(form.integer(), region_.label_count);
    if (is_new) region_.add_label();
    return entry->second;
  }

  Block read_block(std::span<const Sexpr> forms) {
    Block block;
    for (const Sexpr& form : forms) {
      if (form.head() == "line") {
        line_ = static_cast<int>(form[1].integer());
        continue;
      }
      const StmtId id = region_.statement_count++;
      const int line = line_;
      Stmt& stmt = block.emplace_back(read_stmt(form));
      stmt.id = id;
      stmt.line = line;
    }
    return block;
  }

  Stmt read_stmt(const Sexpr& form) {
    const std::string_view head = form.head();
    if (head == "set") {
      form.expect_size(3);
      const VarId var = look_up(variables_, form[1]);
      return set(var, read_typed(form[2], region_.variables[var].type));
    }
    if (head == "load") {
      const VarId var = look_up(variables_, form[1]);
      return load(var, region_.variables[var].type, read_place(form, 2));
    }
    if (head == "store") return store(read_place(form, 1), read_expr(form[4]));
    if (head == "update") return read_update(form);
    if (head == "allocate") return read_allocate(form);
    if (head == "exit") return exit_to(read_label(form[1]));
    if (head == "fail") return {.kind = Kind::Fail, .number = static_cast<int>(form[1].integer())};
    if (head == "leave") return {.kind = Kind::Leave};
    return read_compound(form);
  }

  Stmt read_compound(const Sexpr& form) {
    const std::string_view head = form.head();
    if (head == "if") {
      form.expect_size(4);
      Stmt stmt = branch(read_typed(form[1], kBool), {});
      stmt.body = read_block(form[2].items());
      stmt.otherwise = read_block(form[3].items());
      return stmt;
    }
    if (head == "guard") return guard(read_typed(form[1], kBool), read_block(items_from(form, 2)));
    if (head == "for") {
      return for_loop(look_up(variables_, form[1]), read_typed(form[2], kI64),
                      read_typed(form[3], kI64), read_typed(form[4], kI64),
                      read_block(items_from(form, 5)));
    }
    if (head == "loop") return {.kind = Kind::Loop, .body = read_block(items_from(form, 1))};
    require(head == "block", head, "is not a statement");
    const int label = read_label(form[1]);
    return labelled(label, read_block(items_from(form, 2)));
  }

  Stmt read_update(const Sexpr& form) {
    Stmt stmt = store(read_place(form, 3), read_expr(form[6]));
    const Type computed_in = stmt.element;
    const auto op = op_named(form[1].atom());
    const bool allowed =
        op && ((*op >= Op::Add && *op <= Op::Mul) || (*op >= Op::And && *op <= Op::Xor));
    require(allowed && accepts(*op, computed_in), form[1].atom(), "cannot update that type");
    stmt.kind = Kind::Update;
    stmt.op = *op;
    stmt.element = read_type(form[2]);
    return stmt;
  }

  Stmt read_allocate(const Sexpr& form) {
    const ArrayId id = look_up(arrays_, form[1]);
    Array& array = region_.arrays[id];
    require(array.storage == Storage::Local, array.name, "is not local");
    require(allocated_.emplace(form[1].atom(), id).second, array.name, "is allocated twice");
    const Expr bytes = read_typed(form[2], kI64);
    const int64_t size = as_integer(bytes).value_or(0);
    // Anything larger does not belong on a thread's stack.
    constexpr int64_t kMaxFixedBytes = 16 << 10;
    array.itemsize = size > 0 && size <= kMaxFixedBytes ? size : 0;
    return {.kind = Kind::Allocate, .place = {.array = id}, .operands = {bytes}};
  }

  Region region_;
  Names variables_, arrays_, allocated_;
  std::map<int64_t, int> labels_;
  int line_ = 0;
};

}  // namespace

Region parse(std::string_view text) {
  Region region = Parser().read_region(Sexpr::read(text));
  verify(region);
  return region;
}

}  // namespace cyoffload::ir
