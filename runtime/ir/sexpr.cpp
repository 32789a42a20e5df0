#include "ir/sexpr.hpp"

#include <algorithm>
#include <charconv>
#include <string>

#include "ir/text.hpp"

namespace cyoffload::ir {
namespace {

constexpr int kMaxDepth = 400;  // Above what the limits on statements and expressions allow.

void skip_space(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
}

}  // namespace

Sexpr Sexpr::read(std::string_view text) {
  Sexpr result = read_next(text, 0);
  skip_space(text);
  if (!text.empty()) throw InvalidRegion("text follows the last parenthesis");
  return result;
}

Sexpr Sexpr::read_next(std::string_view& rest, int depth) {
  if (depth > kMaxDepth) throw InvalidRegion("it is nested too deeply");
  skip_space(rest);
  if (rest.empty() || rest[0] == ')') throw InvalidRegion("its parentheses do not match");
  Sexpr result;
  if (rest[0] != '(') {
    result.atom_ = rest.substr(0, rest.find_first_of(" \t\r\n()"));
    rest.remove_prefix(result.atom_.size());
    return result;
  }
  rest.remove_prefix(1);
  for (skip_space(rest); !rest.starts_with(')'); skip_space(rest)) {
    result.items_.push_back(read_next(rest, depth + 1));
  }
  rest.remove_prefix(1);
  return result;
}

std::string_view Sexpr::atom() const {
  if (!is_atom()) throw InvalidRegion("a list stands where a word belongs");
  return atom_;
}

int64_t Sexpr::integer() const {
  const std::string_view text = atom();
  const char* end = text.data() + text.size();
  int64_t negative = 0;
  uint64_t positive = 0;
  const auto [stop, error] = text[0] == '-' ? std::from_chars(text.data(), end, negative)
                                            : std::from_chars(text.data(), end, positive);
  if (stop != end || error != std::errc()) {
    throw InvalidRegion(std::string(text) + " is not an integer");
  }
  return negative + static_cast<int64_t>(positive);
}

const std::vector<Sexpr>& Sexpr::items() const {
  if (is_atom()) throw InvalidRegion(std::string(atom_) + " stands where a list belongs");
  return items_;
}

const Sexpr& Sexpr::operator[](size_t index) const {
  if (index >= size()) throw InvalidRegion("a list is too short");
  return items_[index];
}

void Sexpr::expect_size(size_t count) const {
  if (size() != count) {
    throw InvalidRegion(std::string(head()) + " has the wrong number of operands");
  }
}

}  // namespace cyoffload::ir
