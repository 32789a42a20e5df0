#include "transform/inspector.hpp"

#include <map>

#include "ir/evaluate.hpp"
#include "ir/walk.hpp"
#include "transform/slice.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

class Builder {
 public:
  Builder(Region sliced, const std::set<ArrayId>& watched, const analysis::Facts& facts)
      : region_(std::move(sliced)), clash_(add_state(kClash, boolean(false))) {
    for (const ArrayId id : watched) {
      const std::string name = region_.arrays[id].name;
      watches_[id] = {
          .low = add_state(name + kLow, constant(kI64, highest(kI64))),
          .high = add_state(name + kHigh, constant(kI64, lowest(kI64))),
          .rising = add_state(name + kRising, boolean(true)),
          .own_low = region_.fresh("low"),
          .own_high = region_.fresh("high"),
      };
      if (!facts.arrays[id].written) continue;
      watches_[id].shift = add_input(name + kShift);
      watches_[id].owners =
          region_.add_array({.name = name + kOwners, .storage = Storage::Pointer});
    }
  }

  Region build() {
    const Expr pass = add_input(kPass);
    const auto is = [&](Pass wanted) {
      return binary(Op::Eq, pass, integer(static_cast<int>(wanted)));
    };
    Block body{branch(is(Pass::Survey), survey(), {branch(is(Pass::Claim), claim(), verify())})};
    region_.loop().body = std::move(body);
    return std::move(region_);
  }

 private:
  struct Watch {
    Expr low, high, rising;  // Of the iterations so far.
    Expr own_low, own_high;  // Of this one.
    Expr shift;
    ArrayId owners = -1;
  };

  Expr add_input(const std::string& name) {
    const VarId id = region_.add_variable(name, kI64);
    region_.variables[id].in = true;
    return region_.read(id);
  }

  Expr add_state(const std::string& name, const Expr& identity) {
    const VarId id = region_.add_variable(name, identity->type);
    region_.state.push_back({id, id, identity});
    return region_.read(id);
  }

  // A copy of an iteration, which does something else at each access.
  Block iteration(const std::function<Block(const Stmt&, const Watch&)>& at_access) {
    std::map<VarId, VarId> counters;
    for_each_stmt(region_.loop().body, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::For) counters[stmt.var] = region_.add_variable("k", kI64);
    });
    Block body = duplicate(region_, region_.loop().body, counters);
    replace_stmts(body, [&](Stmt stmt) {
      return stmt.kind == Kind::Store ? at_access(stmt, watches_.at(stmt.place.array))
                                      : Block{std::move(stmt)};
    });
    return body;
  }

  static Stmt fold(Op op, const Expr& into, Expr value) {
    return set(into->id, binary(op, into, std::move(value)));
  }

  Block survey() {
    Block body;
    for (const auto& [id, watch] : watches_) {
      append(body, {set(watch.own_low->id, constant(kI64, highest(kI64))),
                    set(watch.own_high->id, constant(kI64, lowest(kI64)))});
    }
    append(body, iteration([&](const Stmt& access, const Watch& watch) {
             const Expr first = byte_offset(region_, access.place);
             return Block{
                 fold(Op::Min, watch.own_low, first),
                 fold(Op::Max, watch.own_high, add(first, integer(access.element.bytes() - 1)))};
           }));
    for (const auto& [id, watch] : watches_) {
      append(body,
             {fold(Op::And, watch.rising, less(watch.high, watch.own_low)),
              fold(Op::Min, watch.low, watch.own_low), fold(Op::Max, watch.high, watch.own_high)});
    }
    return body;
  }

  Expr own_number() const { return cast(kI32, add(region_.read(region_.loop().var), integer(1))); }

  Place owner_of(const Stmt& access, const Watch& watch) const {
    return {watch.owners,
            {},
            mul(binary(Op::Shr, byte_offset(region_, access.place), watch.shift), integer(4))};
  }

  Block claim() {
    return iteration([&](const Stmt& access, const Watch& watch) {
      const bool writes = as_integer(cast(kBool, access.operands[0])) == 1;
      return writes ? Block{store(owner_of(access, watch), own_number())} : Block{};
    });
  }

  // Of iterations that claimed the same element at least one finds another's number there.
  Block verify() {
    const Expr owner = region_.fresh("owner", kI32);
    return iteration([&](const Stmt& access, const Watch& watch) {
      if (watch.owners < 0) return Block{};
      const Expr foreign =
          both(binary(Op::Ne, owner, integer(0, kI32)), binary(Op::Ne, owner, own_number()));
      return Block{load(owner->id, kI32, owner_of(access, watch)), fold(Op::Or, clash_, foreign)};
    });
  }

  Region region_;
  Expr clash_;
  std::map<ArrayId, Watch> watches_;
};

}  // namespace

std::optional<Region> make_inspector(const analysis::Facts& facts) {
  std::set<ArrayId> watched;
  for (ArrayId id = 0; id < static_cast<ArrayId>(facts.arrays.size()); ++id) {
    if (facts.arrays[id].may_need_inspection) watched.insert(id);
  }
  if (watched.empty()) return std::nullopt;
  std::optional<Region> sliced = slice(*facts.region, watched);
  if (!sliced) return std::nullopt;
  return Builder(std::move(*sliced), watched, facts).build();
}

}  // namespace cyoffload::transform
