#include "analysis/assumptions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "ir/sexpr.hpp"
#include "ir/text.hpp"

namespace cyoffload::analysis {

using namespace ir;

namespace {

constexpr std::pair<std::string_view, std::set<int> Assumptions::*> kLists[] = {
    {"never_taken", &Assumptions::never_taken}, {"exact", &Assumptions::exact},
    {"separate", &Assumptions::separate},       {"scratch", &Assumptions::scratch},
    {"crosswise", &Assumptions::crosswise},
};

}  // namespace

std::string to_text(const Assumptions& assumptions) {
  std::string text = assumptions.unaliased ? "(unaliased)" : "";
  for (const auto& [name, list] : kLists) {
    if (!(assumptions.*list).empty())
      text += fmt::format("({} {})", name, fmt::join(assumptions.*list, " "));
  }
  for (const auto& [id, value] : assumptions.equals)
    text += fmt::format("(equals {} {})", id, value);
  for (const auto& [loop, array] : assumptions.unconflicted)
    text += fmt::format("(unconflicted {} {})", loop, array);
  return "(" + text + ")";
}

Assumptions parse_assumptions(std::string_view text) {
  Assumptions assumptions;
  const Sexpr whole = Sexpr::read(text);
  for (const Sexpr& item : whole.items()) {
    const auto* list =
        std::ranges::find(kLists, item.head(), [](const auto& entry) { return entry.first; });
    if (list != std::end(kLists)) {
      for (size_t k = 1; k < item.size(); ++k)
        (assumptions.*list->second).insert(static_cast<int>(item[k].integer()));
    } else if (item.head() == "equals") {
      assumptions.equals[static_cast<VarId>(item[1].integer())] = item[2].integer();
    } else if (item.head() == "unconflicted") {
      assumptions.unconflicted.emplace(item[1].integer(), item[2].integer());
    } else if (item.head() == "unaliased") {
      assumptions.unaliased = true;
    } else {
      throw InvalidRegion("its code was built by a newer cyoffload");
    }
  }
  return assumptions;
}

bool hold(const Assumptions& assumptions, const Facts& facts) {
  using std::ranges::all_of;
  const auto is_separate = [&](ArrayId id) {
    return facts.arrays.at(id).sharing <= Sharing::Separate;
  };
  const auto is_scratch = [&](ArrayId id) {
    const ArrayFacts& array = facts.arrays.at(id);
    return array.sharing == Sharing::Scratch && array.touched && array.touched->low >= 0;
  };
  const auto is_crosswise = [&](ArrayId id) {
    const std::vector<int64_t>& strides = facts.arrays.at(id).strides;
    return strides.at(0) != 0 && std::abs(strides.at(0)) < std::abs(strides.back());
  };
  const auto is_unconflicted = [&](const auto& entry) {
    return conflicts_within(facts, entry.first, entry.second) == Verdict::Independent;
  };
  return all_of(
             assumptions.equals,
             [&](const auto& entry) { return facts.values.at(entry.first).i == entry.second; }) &&
         all_of(assumptions.never_taken, [&](StmtId id) { return !facts.stmts.at(id).may_take; }) &&
         all_of(assumptions.exact, [&](StmtId id) { return facts.stmts.at(id).exact; }) &&
         all_of(assumptions.separate, is_separate) && all_of(assumptions.scratch, is_scratch) &&
         (assumptions.crosswise.empty() ||
          std::ranges::any_of(assumptions.crosswise, is_crosswise)) &&
         !(assumptions.unaliased && std::ranges::any_of(facts.arrays, &ArrayFacts::aliased)) &&
         all_of(assumptions.unconflicted, is_unconflicted);
}

}  // namespace cyoffload::analysis
