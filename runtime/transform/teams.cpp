// A group's first threads are its leaders, so that one warp does the serial work of all its teams.
// Every thread goes through every barrier: a loop that holds one runs as often as the longest of
// the leaders' loops, and a branch that holds one becomes a condition on what lies between them.
#include "transform/teams.hpp"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "analysis/liveness.hpp"
#include "ir/walk.hpp"
#include "transform/grid.hpp"
#include "transform/group_reduce.hpp"
#include "transform/results.hpp"
#include "transform/strip.hpp"
#include "transform/team_plan.hpp"
#include "transform/weights.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

constexpr int kGroupSize = 256;
constexpr int kCopies = 4;
constexpr double kLargestJammed = 25;  // In cycles.
constexpr int kSerialUnrolled = 8;

// A table in the group's memory. Rows of an odd length keep a column in different banks.
struct Table {
  ArrayId array = -1;
  int64_t rows = 0, columns = 0;
  int bytes = 8;

  Place at(const Expr& row, const Expr& column) const {
    return {array, {}, mul(add(mul(row, integer(columns | 1)), column), integer(bytes))};
  }
};

Type in_memory(Type type) { return type.is_bool() ? kU8 : type; }

class Teams {
 public:
  Teams(DeviceRegion& device, int size, std::map<StmtId, Split> loops)
      : device_(device),
        region_(device.region),
        loops_(std::move(loops)),
        size_(size),
        teams_(static_cast<int>(device.grid[0].per_group)),
        stretch_(std::max<int64_t>(kWarp, int64_t{kCopies} * size)),
        thread_(DeviceRegion::thread_id(0)),
        team_(binary(Op::Shr, thread_, integer(std::countr_zero<unsigned>(size)))),
        lane_(binary(Op::And, thread_, integer(size - 1))),
        is_leader_(less(thread_, integer(teams_))),
        alive_(region_.fresh("alive", kBool)),
        failed_{device.add_group_array("failed", 4), {}, integer(0)} {}

  Block start() const {
    return {set(alive_->id, boolean(true)),
            branch(binary(Op::Eq, thread_, integer(0)), {store(failed_, integer(0, kI32))})};
  }

  Block share_rows(Stmt loop) {
    row_variables_ = assigned_in({loop});
    const Expr step = loop.operands[2];
    const Expr first = region_.fresh("rows");
    const Expr end = region_.fresh("end");
    const Expr has_row = region_.fresh("has_row", kBool);
    Block body{set(loop.var, add(first, mul(thread_, step))),
               set(has_row->id, both(is_leader_, less(region_.read(loop.var), end)))};
    append(body, lead(std::move(loop.body), has_row));
    const Expr span = mul(integer(teams_), step);
    return {set(end->id, loop.operands[1]),
            rolled(for_loop(first->id, add(loop.operands[0], mul(DeviceRegion::group_id(0), span)),
                            end, mul(DeviceRegion::group_count(0), span), std::move(body)))};
  }

 private:
  // A leader's loop. It has no trips in other threads.
  struct Range {
    Expr begin, step, trips;
    Expr counter(const Expr& number) const { return add(begin, mul(number, step)); }
  };

  static Stmt rolled(Stmt loop) {
    loop.number = 1;
    return loop;
  }

  // Tables are reused, since a barrier follows the last read of each.
  Table table(const std::string& name, int64_t rows, int64_t columns, int bytes) {
    const int64_t needed = rows * (columns | 1) * bytes;
    auto& [array, size] = tables_[name];
    if (size < needed)
      std::tie(array, size) = std::pair(device_.add_group_array(name, needed), needed);
    return {array, rows, columns, bytes};
  }

  Stmt as_leader(const Expr& on, Block block) {
    return branch(both(alive_, on),
                  {device_.attempt(std::move(block), {set(alive_->id, boolean(false))})});
  }

  // `on` holds in the leaders that come to this block.
  Block lead(Block block, const Expr& on) {
    Block result;
    Block alone;
    const auto flush = [&] {
      if (!alone.empty()) result.push_back(as_leader(on, std::exchange(alone, {})));
    };
    const auto is_shared = [&](const Stmt& stmt) {
      return stmt.kind == Kind::For && loops_.contains(stmt.id);
    };
    for (Stmt& stmt : block) {
      if (!any_stmt({stmt}, is_shared)) {
        alone.push_back(std::move(stmt));
        continue;
      }
      flush();
      append(result, stmt.kind == Kind::If ? lead_branch(std::move(stmt), on)
                     : is_shared(stmt)     ? share_loop(stmt, on)
                                           : lead_loop(std::move(stmt), on));
    }
    flush();
    return result;
  }

  Block lead_branch(Stmt stmt, const Expr& on) {
    const Expr taken = region_.fresh("taken", kBool);
    Block result{set(taken->id, boolean(false)), as_leader(on, {set(taken->id, stmt.operands[0])})};
    append(result, lead(std::move(stmt.body), taken));
    append(result, lead(std::move(stmt.otherwise), both(on, negated(taken))));
    return result;
  }

  Range measure(const Stmt& loop, const Expr& on, Block& into) {
    Range range{region_.fresh("begin"), loop.operands[2], region_.fresh("trips")};
    const Expr span = add(sub(loop.operands[1], range.begin), sub(range.step, integer(1)));
    const Expr trips =
        select(less(range.begin, loop.operands[1]), binary(Op::Div, span, range.step), integer(0));
    append(into,
           {set(range.trips->id, integer(0)),
            as_leader(on, {set(range.begin->id, loop.operands[0]), set(range.trips->id, trips)})});
    return range;
  }

  // Sends each leader's `values` to its team's `copies`, and the largest first value to all.
  Block tell_teams(const std::vector<Expr>& values, const std::vector<Expr>& copies,
                   const Expr& largest) {
    const Table slots = table("told", std::ssize(values), teams_, 8);
    const Expr slot = region_.fresh("slot");
    Block told;
    for (int64_t k = 0; k < std::ssize(values); ++k)
      told.push_back(store(slots.at(integer(k), thread_), to_slot(values[k])));
    Block result{branch(is_leader_, std::move(told)), DeviceRegion::barrier()};
    for (int64_t k = 0; k < std::ssize(copies); ++k) {
      append(result, {load(slot->id, kI64, slots.at(integer(k), team_)),
                      set(copies[k]->id, from_slot(copies[k]->type, slot))});
    }
    const Expr other = region_.fresh("team");
    append(result, {set(largest->id, integer(0)),
                    for_loop(other->id, integer(0), integer(teams_), integer(1),
                             {load(slot->id, kI64, slots.at(integer(0), other)),
                              set(largest->id, binary(Op::Max, largest, slot))}),
                    DeviceRegion::barrier()});
    return result;
  }

  Block lead_loop(Stmt loop, const Expr& on) {
    Block result;
    const Range range = measure(loop, on, result);
    const Expr longest = region_.fresh("longest");
    const Expr round = region_.fresh("round");
    append(result, tell_teams({range.trips}, {}, longest));
    Block body{set(loop.var, range.counter(round))};
    append(body, lead(std::move(loop.body), less(round, range.trips)));
    result.push_back(rolled(for_loop(round->id, integer(0), longest, integer(1), std::move(body))));
    return result;
  }

  Block share_loop(const Stmt& loop, const Expr& on) {
    Split split = loops_.at(loop.id);
    Block result;
    const Range range = measure(loop, on, result);
    const Range shared{region_.fresh("begin"), range.step, region_.fresh("trips")};
    std::vector<Expr> values{range.trips, range.begin};
    std::vector<Expr> copies{shared.trips, shared.begin};
    for (const VarId id : analysis::live_into(split.parallel)) {
      if (id == loop.var || !row_variables_.contains(id)) continue;
      values.push_back(region_.read(id));
      copies.push_back(region_.fresh(region_.variables[id].name, values.back()->type));
      substitute(split.parallel, {{id, copies.back()}});
    }
    const Expr longest = region_.fresh("longest");
    append(result, tell_teams(values, copies, longest));
    for (const Split::Fold& fold : split.folds)
      result.push_back(set(fold.partial->id, identity_of(fold.op, fold.total->type)));
    if (split.serial.empty()) {
      append(result, compute(loop.var, split, shared, integer(0), shared.trips));
    } else {
      result.push_back(in_stretches(loop.var, split, range, shared, longest));
    }
    for (const Split::Fold& fold : split.folds) append(result, gather(fold, on));
    return result;
  }

  // The team runs the parallel part of these iterations, and its leader learns whether it failed.
  Block compute(VarId counter, const Split& split, const Range& range, const Expr& from,
                const Expr& to, const Expr& number = nullptr) {
    const Expr own = number ? number : region_.fresh("number");
    const int copies = size_of(split.parallel) <= kLargestJammed ? kCopies : 1;
    Block body{set(counter, range.counter(own))};
    append(body, split.parallel);
    analysis::Variables partials;
    for (const Split::Fold& fold : split.folds) partials.insert(fold.partial->id);
    Block strips = run_in_strips(
        device_,
        for_loop(own->id, add(from, lane_), to, integer(int64_t{size_} * copies), std::move(body)),
        copies, integer(size_), std::move(partials));
    const Expr failed = region_.fresh("failed", kI32);
    return {device_.attempt(std::move(strips), {store(failed_, integer(1, kI32))}),
            DeviceRegion::barrier(), load(failed->id, kI32, failed_),
            set(alive_->id, both(alive_, binary(Op::Eq, failed, integer(0, kI32))))};
  }

  Stmt in_stretches(VarId counter, Split split, const Range& range, const Range& shared,
                    const Expr& longest) {
    const Expr start = region_.fresh("stretch");
    const Expr number = region_.fresh("number");
    const Expr position = region_.fresh("position");
    Block serial{set(counter, range.counter(add(start, position)))};
    for (size_t k = 0; k < split.handed.size(); ++k) {
      const Expr& value = split.handed[k];
      const Expr stored = region_.fresh("stored", in_memory(value->type));
      const Table terms =
          table("terms" + std::to_string(k), teams_, stretch_, stored->type.bytes());
      split.parallel.push_back(
          store(terms.at(team_, sub(number, start)), cast(stored->type, value)));
      append(serial, {load(stored->id, stored->type, terms.at(thread_, position)),
                      set(value->id, cast(value->type, stored))});
    }
    append(serial, split.serial);
    Stmt in_order = for_loop(position->id, integer(0),
                             binary(Op::Min, integer(stretch_), sub(range.trips, start)),
                             integer(1), std::move(serial));
    in_order.number = kSerialUnrolled;
    Block body = compute(counter, split, shared, start,
                         binary(Op::Min, add(start, integer(stretch_)), shared.trips), number);
    append(body,
           {as_leader(less(start, range.trips), {std::move(in_order)}), DeviceRegion::barrier()});
    return rolled(for_loop(start->id, integer(0), longest, integer(stretch_), std::move(body)));
  }

  Block gather(const Split::Fold& fold, const Expr& on) {
    const Table partials = table("partials", teams_, size_, 8);
    const Expr lane = region_.fresh("lane");
    const Expr slot = region_.fresh("slot");
    const Stmt add_all = for_loop(
        lane->id, integer(0), integer(size_), integer(1),
        {load(slot->id, kI64, partials.at(thread_, lane)),
         set(fold.total->id, binary(fold.op, fold.total, from_slot(fold.total->type, slot)))});
    return {store(partials.at(team_, lane_), to_slot(fold.partial)), DeviceRegion::barrier(),
            as_leader(on, {add_all}), DeviceRegion::barrier()};
  }

  DeviceRegion& device_;
  Region& region_;
  const std::map<StmtId, Split> loops_;
  const int size_, teams_;
  const int64_t stretch_;
  const Expr thread_, team_, lane_, is_leader_;
  const Expr alive_;  // False in a leader once anything in its group has failed.
  const Place failed_;
  analysis::Variables row_variables_;
  std::map<std::string, std::pair<ArrayId, int64_t>> tables_;
};

}  // namespace

bool work_in_teams(DeviceRegion& device, int size) {
  const std::vector<const Stmt*> nest = parallel_nest(device);
  std::map<StmtId, Split> loops = find_team_loops(device, nest.back()->body);
  const int group_size = std::min(kGroupSize, device.max_group_size);
  if (loops.empty() || nest.size() > device.grid.size() || size > group_size) return false;
  for (size_t axis = 0; axis < nest.size(); ++axis) {
    const StmtId loop = nest[nest.size() - 1 - axis]->id;
    device.grid[axis] = {loop, expected_trips(device.facts, loop)};
  }
  device.grid[0].group_size = group_size;
  device.grid[0].per_group = group_size / size;
  Teams teams(device, size, std::move(loops));
  share_out_loops(device, 1);
  edit_grid_loops(device, 0, [&](Stmt loop, int axis) {
    return axis == 0 ? teams.share_rows(std::move(loop)) : Block{std::move(loop)};
  });
  Block body = teams.start();
  append(body, std::move(device.region.body));
  device.region.body = std::move(body);
  return device.free_group_memory() >= 0;
}

}  // namespace cyoffload::transform
