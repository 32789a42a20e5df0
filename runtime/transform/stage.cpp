#include "transform/stage.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "transform/jam.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int64_t kLongestStretch = 16;
constexpr int64_t kShortestStretch = 4;
constexpr int64_t kFewestTrips =
    9;  // A shorter loop is unrolled, and its operands stay in registers.
constexpr int kUnrolled = 4;

class Stager {
 public:
  Stager(DeviceRegion& device, const std::array<TileAxis, 2>& axes, const ClosedForms& forms)
      : device_(device),
        region_(device.region),
        axes_(axes),
        forms_(forms),

        variation_(region_, region_.body) {}

  bool stage_in(Block& block, int tile_loops = 0) {
    bool staged = false;
    for (Stmt& stmt : block) {
      if (!variation_.in_step(stmt)) continue;
      const bool is_tile_loop = stmt.kind == Kind::For &&
                                (stmt.var == axes_[0].first->id || stmt.var == axes_[1].first->id);
      if (tile_loops == 2 && stmt.kind == Kind::For && stage(stmt)) {
        staged = true;
        continue;
      }
      staged |= stage_in(stmt.body, tile_loops + (is_tile_loop ? 1 : 0));
      staged |= stage_in(stmt.otherwise, tile_loops);
    }
    return staged;
  }

 private:
  struct Operand {
    Stmt* load;
    int axis;
    std::vector<Expr> place;
  };

  std::vector<Operand> operands_of(Stmt& loop) const {
    std::vector<Operand> operands;
    for (Stmt& stmt : loop.body) {
      if (stmt.kind != Kind::Load) continue;
      const analysis::ArrayFacts& array = device_.facts.arrays[stmt.place.array];
      const std::vector<Expr> place = forms_.of(stmt.id);
      const auto uses = [&](VarId id) {
        return std::ranges::any_of(place, [id](const Expr& part) { return mentions(part, id); });
      };
      if (array.written || array.aliased || !uses(loop.var) ||
          uses(axes_[0].counter) == uses(axes_[1].counter))
        continue;
      operands.push_back({&stmt, uses(axes_[0].counter) ? 0 : 1, place});
    }
    return operands;
  }

  // One element of padding keeps a column's elements in different banks.
  int64_t row_bytes(const Operand& operand) const {
    return (device_.grid[operand.axis].per_group + 1) * operand.load->element.bytes();
  }

  bool stage(Stmt& loop) {
    if (as_integer(loop.operands[2]) != 1 || device_.facts.stmts[loop.id].trips.high < kFewestTrips)
      return false;
    const std::vector<Operand> operands = operands_of(loop);
    int64_t bytes = 0;
    for (const Operand& operand : operands) bytes += row_bytes(operand);
    int64_t stretch = kLongestStretch;
    while (stretch >= kShortestStretch && bytes * stretch > device_.free_group_memory())
      stretch /= 2;
    if (operands.empty() || stretch < kShortestStretch) return false;

    const Expr start = region_.fresh("stretch");
    const Expr end = region_.fresh("end");
    Block body{DeviceRegion::barrier()};
    for (const Operand& operand : operands)
      body.push_back(fetch(operand, loop, start, end, stretch));
    body.push_back(DeviceRegion::barrier());
    const std::vector<Expr> bounds = loop.operands;
    loop.operands = {start, binary(Op::Min, add(start, integer(stretch)), end), integer(1)};
    loop.number = kUnrolled;
    body.push_back(std::move(loop));
    Stmt stretches = for_loop(start->id, bounds[0], end, integer(stretch), std::move(body));
    loop = branch(boolean(true), {set(end->id, bounds[1]), std::move(stretches)});
    return true;
  }

  // Returns the loop that fills the operand's array, and makes its load read that.
  Stmt fetch(const Operand& operand, const Stmt& loop, const Expr& start, const Expr& end,
             int64_t stretch) {
    const TileAxis& axis = axes_[operand.axis];
    const int64_t length = device_.grid[operand.axis].per_group;
    const Type type = operand.load->element;
    const ArrayId staged = device_.add_group_array(region_.arrays[operand.load->place.array].name,
                                                   stretch * row_bytes(operand));
    const auto in_group = [&, row = integer(row_bytes(operand))](const Expr& step,
                                                                 const Expr& position) {
      return Place{staged, {}, add(mul(step, row), mul(position, integer(type.bytes())))};
    };
    const analysis::Facts& facts = device_.facts;
    const auto stride = [&](StmtId id) {
      return analysis::absolute(
          facts.access(*operand.load)->address.factor_of(facts.stmts[id].counter));
    };
    const bool steps_adjoin = stride(loop.id) <= stride(device_.grid[operand.axis].loop);
    const Expr number = region_.fresh("number");
    const Expr fastest = integer(steps_adjoin ? stretch : length);
    const Expr step = binary(steps_adjoin ? Op::Rem : Op::Div, number, fastest);
    const Expr position = binary(steps_adjoin ? Op::Div : Op::Rem, number, fastest);
    const std::map<VarId, Expr> iteration{
        {loop.var, binary(Op::Min, add(start, step), sub(end, integer(1)))},
        {axis.counter, binary(Op::Min, add(axis.first, position), axis.last)}};
    Stmt original = *operand.load;
    original.var = region_.add_variable("operand", type);
    auto part = operand.place.begin();
    edit_exprs(original, [&](const Expr&) { return substitute(*part++, iteration); });
    *operand.load =
        load(operand.load->var, type, in_group(sub(region_.read(loop.var), start), axis.position));
    return device_.group_loop(
        number->id, integer(stretch * length), 1,
        {original, store(in_group(step, position), region_.read(original.var))});
  }

  DeviceRegion& device_;
  Region& region_;
  const std::array<TileAxis, 2>& axes_;
  const ClosedForms& forms_;

  Variation variation_;
};

}  // namespace

bool stage_operands(DeviceRegion& device, const std::array<TileAxis, 2>& axes,
                    const ClosedForms& forms) {
  return Stager(device, axes, forms).stage_in(device.region.body);
}

}  // namespace cyoffload::transform
