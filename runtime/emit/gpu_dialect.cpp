#include "emit/gpu_dialect.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cyoffload::emit {

using namespace ir;

namespace {

std::string filled(std::string pattern, std::string_view operand) {
  return pattern.replace(pattern.find("$0"), 2, operand);
}

class Speller {
 public:
  explicit Speller(const GpuSpellings& gpu) : gpu_(gpu) {}

  std::optional<Spelling> operator()(const Node& node) const {
    if (is_truncation(node)) return gpu_.functions.truncation(node);
    switch (node.op) {
      case Op::Min:
      case Op::Max:
        return gpu_.functions.extremum(node);
      case Op::Bitcast:
        return Spelling{reinterpreted(node.type, node.operands[0]->type, "$0"), {}};
      case Op::Popcount:
        return Spelling{fmt::format("(({}){}(({})$0))", name(node.type),
                                    node.type.bytes() == 8 ? gpu_.popcount64 : gpu_.popcount32,
                                    name(node.type.as_unsigned())),
                        {}};
      case Op::Call:
        return math(node);
      case Op::Intrinsic:
        return intrinsic(node);
      default:
        return std::nullopt;
    }
  }

 private:
  std::string name(Type type) const { return name_in(gpu_.functions.types, type); }

  std::string reinterpreted(Type to, Type from, std::string_view value) const {
    if (to.is_float() == from.is_float()) return fmt::format("(({}){})", name(to), value);
    return filled(gpu_.reinterpret(to, from), value);
  }

  std::optional<Spelling> math(const Node& node) const {
    if (!gpu_.overloads_math) return std::nullopt;
    constexpr std::string_view kArguments[] = {"($0)", "($0, $1)", "($0, $1, $2)"};
    return Spelling{fmt::format("{}{}", node.function->name, kArguments[node.function->arity - 1]),
                    {}};
  }

  std::optional<Spelling> intrinsic(const Node& node) const {
    const std::string_view stem = std::string_view(node.name).substr(0, node.name.find('.'));
    if (stem == "barrier") return Spelling{std::string(gpu_.barrier), {}};
    if (stem == "atomic") return atomic(node);
    const std::string_view pattern = stem == "group_id"      ? gpu_.group_id
                                     : stem == "group_count" ? gpu_.group_count
                                     : stem == "thread_id"   ? gpu_.thread_id
                                                             : "";
    if (pattern.empty()) return std::nullopt;
    const char axis = node.name.back();
    return Spelling{"((int)" + fmt::format(fmt::runtime(pattern), axis, "xyz"[axis - '0']) + ")",
                    {}};
  }

  Spelling atomic(const Node& node) const {
    const std::string_view space =
        node.name.starts_with("atomic.group") ? gpu_.group_space : gpu_.global_space;
    const size_t op_at = node.name.find('.', node.name.find('.') + 1) + 1;
    const Op op = op_named(node.name.substr(op_at, node.name.rfind('.') - op_at)).value();
    std::string function = "cyoffload_" + node.name;
    std::ranges::replace(function, '.', '_');
    const Type type = node.operands[1]->type;
    const Type word = type.is_float() ? type : type.as_unsigned();
    const std::string native = type.bytes() >= 4 ? gpu_.native_atomic(op, word) : "";
    const std::string body = native.empty() ? swap_loop(op, type, space)
                                            : fmt::format("  {0}(({1}{2}*)at, ({2})value);\n",
                                                          native, space, name(word));
    return {function + "($0, $1)",
            {fmt::format("{}void {}({}char* at, {} value) {{\n{}}}\n", gpu_.functions.qualifiers,
                         function, space, name(type), body)}};
  }

  // Retries a compare-and-swap on the word that holds the element.
  std::string swap_loop(Op op, Type type, std::string_view space) const {
    const Type word = type.bytes() == 8 ? kU64 : kU32;
    const char* symbol = op == Op::Add   ? "+"
                         : op == Op::Mul ? "*"
                         : op == Op::And ? "&"
                         : op == Op::Or  ? "|"
                                         : "^";
    std::string next;
    if (type.is_float()) {
      next = reinterpreted(word, type,
                           fmt::format("({} {} value)", reinterpreted(type, word, "held"), symbol));
    } else {
      next = fmt::format(
          "(held & ~(mask << shift)) | (((held >> shift) {} ({})value) & mask) << shift", symbol,
          name(word));
    }
    return fmt::format(
        "  const int skew = (int)((size_t)at & {0}), shift = 8 * skew;\n"
        "  const {1} mask = ({2})-1;\n"
        "  {3}{1}* word = ({3}{1}*)(at - skew);\n"
        "  {1} held, seen = *word;\n"
        "  do {{\n    held = seen;\n    seen = {4}(word, held, {5});\n  }} while (seen != held);\n",
        word.bytes() - 1, name(word), name(type.as_unsigned()), space,
        word == kU64 ? gpu_.compare_and_swap64 : gpu_.compare_and_swap32, next);
  }

  GpuSpellings gpu_;
};

}  // namespace

Dialect make_gpu_dialect(const GpuSpellings& spellings, std::string group_declaration) {
  const auto type = [&types = spellings.functions.types](Type of) {
    return Spelling{name_in(types, of), {}};
  };
  return {.type = type,
          .type_in_memory = type,
          .operation = Speller(spellings),
          .global_space = std::string(spellings.global_space),
          .group_space = std::string(spellings.group_space),
          .group_declaration = std::move(group_declaration),
          .unlikely = {"$0", {}}};
}

}  // namespace cyoffload::emit
