#include "transform/weights.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/work.hpp"
#include "ir/walk.hpp"

namespace cyoffload::transform {

using namespace ir;
using analysis::Facts;
using analysis::Wide;

namespace {

constexpr Wide kMostTrips = int64_t{1} << 40;
constexpr Wide kShortRowBytes = 64;

double own_cycles(const Stmt& stmt) {
  double cycles = stmt.touches_memory() ? 1 : 0;
  for_each_expr(stmt, [&](const Expr& expr) {
    for_each_node(expr, [&](const Expr& node) { cycles += analysis::cycles_of(*node); });
  });
  return cycles;
}

// How far the form mostly moves with each step of the counter. A clamped value keeps up with what
// it is bounded by. Nothing if it goes where it likes.
std::optional<double> slope_of(const Facts& facts, const analysis::Affine& form,
                               analysis::SymbolId counter, int depth = 0) {
  constexpr int kDeepest = 3;
  double slope = 0;
  for (const auto& [id, factor] : form.terms) {
    const analysis::Symbol& symbol = facts.symbols[id];
    if (id != counter && (symbol.varies & facts.symbols[counter].varies) == 0) continue;
    std::optional<double> own = id == counter ? std::optional(1.0) : std::nullopt;
    for (analysis::Affine bound : symbol.bounds) {
      if (own || symbol.from_data || depth == kDeepest || bound.factor_of(id) == 0) continue;
      const auto scale = -static_cast<double>(bound.factor_of(id));
      std::erase_if(bound.terms,
                    [id = id](const analysis::Term& term) { return term.symbol == id; });
      if (const double rest = slope_of(facts, bound, counter, depth + 1).value_or(0); rest != 0)
        own = rest / scale;
    }
    if (!own) return std::nullopt;
    slope += static_cast<double>(factor) * *own;
  }
  return slope;
}

// For each thread, if a warp's threads take consecutive iterations of the loop.
double bytes_moved(const Facts& facts, const analysis::Access& access, StmtId loop) {
  if (std::ranges::count(access.loops, loop) == 0) return 0;
  const analysis::SymbolId counter = facts.stmts[loop].counter;
  const auto step = static_cast<double>(analysis::absolute(access.address.factor_of(counter)));
  const std::optional<double> slope = step != 0 ? step : slope_of(facts, access.address, counter);
  return slope ? std::min(std::abs(*slope), 32.0) : 16;
}

double weight_of(const analysis::Access& access) {
  return std::pow(8, access.loops.size()) * (access.stmt->writes_memory() ? 2 : 1);
}

}  // namespace

int64_t expected_trips(const Facts& facts, StmtId loop) {
  if (loop == kNoStmt) return kWarp;
  const analysis::StmtFacts& about = facts.stmts[loop];
  Wide most = about.from_data || about.counter < 0 ? kWarp : kMostTrips;
  for (const analysis::Access& access : facts.accesses) {
    if (!about.from_data || std::ranges::count(access.loops, loop) == 0) continue;
    const Wide step = analysis::absolute(access.address.factor_of(about.counter));
    const auto& touched = facts.arrays[access.array()].touched;
    if (step == 0 || !touched || !from_data(access.address, facts.symbols)) continue;
    most = std::min(kMostTrips,
                    (touched->high - touched->low) / step / std::max<Wide>(facts.trips, 1));
  }
  return static_cast<int64_t>(
      std::max<Wide>(std::min(about.trips.high, most), about.from_data ? 2 : 1));
}

double traffic_along(const Facts& facts, StmtId loop) {
  double traffic = 0;
  for (const analysis::Access& access : facts.accesses)
    traffic += weight_of(access) * bytes_moved(facts, access, loop);
  return traffic;
}

double waste_along(const Facts& facts, StmtId loop, StmtId inner) {
  double waste = 0;
  for (const analysis::Access& access : facts.accesses) {
    if (bytes_moved(facts, access, inner) == 0) continue;
    // A warp's short rows lie in a few cache lines, which serve all of the inner loop.
    const Wide row = analysis::absolute(access.address.factor_of(facts.stmts[loop].counter));
    if (loop != inner && row > 0 && row <= kShortRowBytes) continue;
    waste += weight_of(access) * std::max(0.0, bytes_moved(facts, access, loop) - access.bytes());
  }
  return waste;
}

double size_of(const Block& block) {
  double cycles = 0;
  for_each_stmt(block, [&](const Stmt& stmt) { cycles += own_cycles(stmt); });
  return cycles;
}

double work_of(const Facts& facts, const Block& block) {
  double cycles = 0;
  for (const Stmt& stmt : block) {
    const int64_t trips = stmt.kind == Kind::For    ? expected_trips(facts, stmt.id)
                          : stmt.kind == Kind::Loop ? kWarp
                                                    : 1;
    cycles += own_cycles(stmt) + static_cast<double>(trips) * work_of(facts, stmt.body) +
              work_of(facts, stmt.otherwise);
  }
  return cycles;
}

}  // namespace cyoffload::transform
