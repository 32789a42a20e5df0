#include "compile/cpu_cost.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <list>
#include <utility>

#include "analysis/liveness.hpp"
#include "emit/vector_dialect.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/simd/shapes.hpp"

namespace cyoffload::compile {

using namespace ir;
using transform::LaneShape;
using transform::Shapes;

namespace {

constexpr double kGuessedTrips = 64;
constexpr double kLanes = 6;  // Of 8 bytes: between AVX2's and AVX-512's.
constexpr double kCacheMiss = 3, kAddLatency = 3.5, kMisprediction = 3;

double scalar_cycles(const Node& node) {
  if (node.operands.empty()) return 0;
  if (node.op == Op::Call) return node.function->cycles;
  if (node.op == Op::Div || node.op == Op::Rem) {
    return node.type.is_float() ? 4.5 : node.operands[1]->op == Op::Constant ? 1.5 : 8;
  }
  return node.type.is_float() ? 0.5 : 0.3;
}

// For one lane of a vector whose lanes are 8 bytes.
double vector_cycles(const Node& node, bool host_math) {
  if (node.op == Op::Call) {
    const bool by_lane = !emit::has_vector_form(*node.function) ||
                         (host_math && node.function->accuracy >= Accuracy::Approximate);
    if (by_lane) return node.function->cycles + 2;
    return node.function->name == "sqrt" ? 2.2 : node.function->cycles / kLanes;
  }
  if ((node.op == Op::Div || node.op == Op::Rem) && node.type.is_integer()) {
    const auto divisor = as_integer(node.operands[1]);
    if (divisor && std::has_single_bit(static_cast<uint64_t>(*divisor))) return 2 / kLanes;
    return divisor && node.type.bytes() < 8 ? 0.6 : scalar_cycles(node) + 1;
  }
  if (node.op == Op::Div) return 1.4;
  return (node.op == Op::Mul && node.type.is_integer() ? 1.5 : 0.6) / kLanes;
}

bool keeps_record(const Stmt& stmt) {
  return stmt.kind == Kind::If ? stmt.otherwise.empty() && !transform::has_loop(stmt.body)
                               : stmt.kind == Kind::Set && transform::keeps_extremum(stmt);
}

class Estimator {
 public:
  Estimator(const Region& region, const std::set<StmtId>& widened,
            const std::set<StmtId>& host_math)
      : region_(region), widened_(widened), host_math_(host_math) {}

  double cycles(const Block& block) {
    double total = 0;
    const auto is_serial = [&](size_t k) {
      return k < block.size() && lanes_ != nullptr && lanes_->is_serial(block[k]);
    };
    for (size_t k = 0; k < block.size(); ++k) {
      const bool alone = !is_serial(k - 1) && !is_serial(k + 1);
      total += is_serial(k) ? serially(block[k], alone) : cycles(block[k]);
    }
    return total;
  }

 private:
  double scale() const { return narrow_ ? 0.5 : 1; }

  // Only a statement that stands alone is skipped when no lane would change anything.
  double serially(const Stmt& stmt, bool alone) {
    const Shapes* lanes = std::exchange(lanes_, nullptr);
    const bool seldom = alone && keeps_record(stmt);
    double own = seldom ? 0.3 * cycles(stmt) : 1 + cycles(stmt);
    lanes_ = lanes;
    if (stmt.kind == Kind::Set && !seldom) {
      own = std::max(kAddLatency * stmt.operands[0]->type.is_float(), 1.5) +
            cycles(stmt.operands[0], stmt);
    }
    return own;
  }

  double cycles(const Expr& expr, const Stmt& stmt) const {
    double total = 0;
    for_each_node(expr, [&](const Expr& node) {
      if (node->operands.empty()) return;
      total += lanes_ == nullptr ? scalar_cycles(*node)
               : lanes_->of(node).varying()
                   ? scale() * vector_cycles(*node, host_math_.contains(stmt.id))
                   : scale() * scalar_cycles(*node) / (2 * kLanes);
    });
    return total;
  }

  double cycles(const Stmt& stmt) {
    double own = 0;
    for (const Expr& operand : stmt.operands) own += cycles(operand, stmt);
    if (stmt.touches_memory()) return own + access(stmt);
    if (stmt.is_loop()) return own + loop(stmt);
    if (stmt.kind != Kind::If) return own + cycles(stmt.body);
    // A test that is always predicted hides behind other work.
    if (stmt.unlikely) return lanes_ ? own + 0.1 : 0.3 * own + 0.2;
    const double both = cycles(stmt.body) + cycles(stmt.otherwise);
    const double taken = stmt.otherwise.empty() ? 0.8 : 0.5;
    // A search's test fails until it ends the loop.
    if (lanes_ == nullptr && innermost_ && innermost_->kind == Kind::For && ends(stmt, *innermost_))
      return own + 0.3 + cycles(stmt.otherwise);
    if (lanes_ == nullptr)
      return own + taken * both + kMisprediction * (stmt.otherwise.empty() ? 0.5 : 1.5);
    return own + (lanes_->diverges(stmt) ? both + 0.2 : taken * both);
  }

  double loop(const Stmt& stmt) {
    const bool counted = stmt.kind == Kind::For;
    const auto span = counted ? as_integer(sub(stmt.operands[1], stmt.operands[0])) : std::nullopt;
    double trips = span ? static_cast<double>(*span) : kGuessedTrips;
    // The region's own loop is longer than the others, also when it is cut into tiles.
    if (counted && !span && around_.empty()) {
      trips = kGuessedTrips * kGuessedTrips / static_cast<double>(stmt.operands[2]->value.i);
    }
    if (counted) around_.emplace_back(region_, stmt);
    const bool widens = counted && widened_.contains(stmt.id);
    if (widens) {
      lanes_ = &around_.back();
      narrow_ = lanes_->lane_bytes() == 4;
      if (span) trips = std::ceil(trips / 8) * 8;
    }
    const Stmt* const outer = std::exchange(innermost_, &stmt);
    double body = cycles(stmt.body) + (lanes_ ? 0.05 : 0.5);
    innermost_ = outer;
    if (lanes_ == nullptr) {
      for (const VarId id : analysis::carried_by(stmt)) {
        if (region_.variables[id].type.is_float()) body = std::max(body, kAddLatency);
      }
    }
    // Lanes wait for the slowest of them.
    if (lanes_ != nullptr && (!counted || (!widens && leaves(stmt)))) body *= 1.5;
    const double overhead = widens ? 8 + 6 * std::ssize(lanes_->folds()) : 0;
    if (widens) lanes_ = nullptr;
    if (counted) around_.pop_back();
    return trips * body + overhead;
  }

  // Whether an exit other than an error's may end the loop.
  static bool leaves(const Stmt& loop) {
    return any_stmt(loop.body, [&](const Stmt& stmt) { return ends(stmt, loop); });
  }

  static bool ends(const Stmt& choice, const Stmt& loop) {
    if (choice.kind != Kind::If || choice.unlikely || choice.body.empty()) return false;
    const Stmt& last = choice.body.back();
    return last.kind == Kind::Exit && !any_stmt(loop.body, [&](const Stmt& stmt) {
             return stmt.kind == Kind::Block && stmt.number == last.number;
           });
  }

  // Whether each step takes the place to another cache line, which the steps after do not use.
  bool jumps(const Place& place, const Shapes& loop) const {
    const LaneShape shape = loop.of(place);
    if (shape.varying()) return false;
    if (const auto stride = as_integer(shape.stride)) return std::abs(*stride) > 128;
    const Array& array = region_.arrays[place.array];
    const bool fortran = array.rank() > 1 && as_integer(array.strides[0]);
    for (int step = 0; step < array.rank(); ++step) {
      const int axis = fortran ? step : array.rank() - 1 - step;
      const Expr& index = place.indexes[axis];
      if (const LaneShape own = loop.of(index); !own.uniform())
        return own.varying() || !as_integer(own.stride);
      if (!as_integer(index)) return true;
    }
    return true;
  }

  double access(const Stmt& stmt) {
    const double times = stmt.kind == Kind::Update ? 2 : 1;
    const auto innermost = std::find_if(around_.rbegin(), around_.rend(), [&](const Shapes& loop) {
      return !loop.of(stmt.place).uniform();
    });
    const bool own = !region_.arrays[stmt.place.array].on_host();
    const double miss =
        !own && innermost != around_.rend() && jumps(stmt.place, *innermost) ? kCacheMiss : 0;
    if (lanes_ == nullptr) return 0.6 * times + miss;
    const LaneShape shape = lanes_->of(stmt.place);
    if (shape.varying()) {
      const double offsets = cycles(byte_offset(region_, stmt.place), stmt);
      return offsets + (stmt.writes_memory() ? 2.5 : 1.5);
    }
    if (shape.uniform()) return stmt.writes_memory() ? kAddLatency : (0.5 + miss) / (3 * kLanes);
    const bool adjacent =
        lanes_->is_per_lane(stmt.place.array) || as_integer(shape.stride) == stmt.element.bytes();
    if (adjacent) return scale() * (0.6 * times + miss) / kLanes;
    return jumps(stmt.place, *lanes_) ? times + miss : 0.7 * times + miss / 2;
  }

  const Region& region_;
  const std::set<StmtId>&widened_, &host_math_;
  std::list<Shapes> around_;
  const Shapes* lanes_ = nullptr;
  const Stmt* innermost_ = nullptr;  // The loop around the statement at hand.
  bool narrow_ = false;
};

}  // namespace

double estimate_cycles(const Region& region, const std::set<StmtId>& widened,
                       const std::set<StmtId>& host_math) {
  return Estimator(region, widened, host_math).cycles(region.body);
}

Weight weigh(const Region& region, const Stmt& loop) {
  const Shapes shapes(region, loop);
  Weight weight;
  for (const auto& [id, op] : shapes.folds())
    weight.bytewise &= region.variables[id].type.bytes() < 8;
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (stmt.touches_memory() && !shapes.of(stmt.place).uniform()) {
      const LaneShape shape = shapes.of(stmt.place);
      const bool adjacent = !shape.varying() && (shapes.is_per_lane(stmt.place.array) ||
                                                 as_integer(shape.stride) == stmt.element.bytes());
      weight.operations += adjacent ? 1 : 4;
      weight.streams &= adjacent;
      weight.bytewise &= stmt.element.bytes() <= 2;
    }
    for_each_expr(stmt, [&](const Expr& expr) {
      for_each_node(expr, [&](const Expr& node) {
        if (node->operands.empty() || !shapes.of(node).varying()) return;
        ++weight.operations;
        weight.bytewise &= !node->type.is_float();
        weight.calls += node->function != nullptr && node->function->cycles > 10;
      });
    });
    weight.streams &= stmt.kind != Kind::If && !stmt.is_loop() && !shapes.is_serial(stmt);
    weight.keeps_record |=
        shapes.is_serial(stmt) && keeps_record(stmt) &&
        !any_stmt({stmt}, [&](const Stmt& each) { return region.assigns_state(each); });
    if (!stmt.is_loop() || stmt.id == kNoStmt) return;
    weight.has_loop = true;
    const auto carried = analysis::carried_by(stmt);
    weight.carried = std::max<int>(weight.carried, std::ranges::count_if(carried, [&](VarId id) {
                                     return shapes.of(region.read(id)).varying();
                                   }));
    weight.walks_rows |= any_stmt(stmt.body, [&](const Stmt& inner) {
      if (!inner.touches_memory() || inner.place.indexes.size() < 2) return false;
      const LaneShape shape = shapes.of(inner.place);
      return !shape.varying() && !as_integer(shape.stride) &&
             shapes.of(inner.place.indexes.back()).uniform() &&
             !as_integer(inner.place.indexes.back());
    });
  });
  return weight;
}

}  // namespace cyoffload::compile
