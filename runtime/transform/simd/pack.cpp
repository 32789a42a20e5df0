#include "transform/simd/pack.hpp"

#include <algorithm>

#include "ir/walk.hpp"
#include "transform/loops.hpp"
#include "transform/simd/shapes.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

class Packer {
 public:
  Packer(Region& region, const Stmt& loop)
      : region_(region), shapes_(region, loop), written_(written_in(region.body)) {}

  bool moved_any = false;

  Block walk(const Block& block) {
    Block result;
    const int entered = conditions_;
    for (const Stmt& stmt : block) {
      Stmt copy = stmt.kind == Kind::Load ? moved(stmt) : stmt;
      if (stmt.is_loop()) loops_.push_back({&stmt, changed_by(stmt), conditions_});
      conditions_ += stmt.kind == Kind::If;
      copy.body = walk(stmt.body);
      copy.otherwise = walk(stmt.otherwise);
      conditions_ -= stmt.kind == Kind::If;
      if (stmt.is_loop()) {
        append(result, std::move(loops_.back().before));
        loops_.pop_back();
      }
      conditions_ += escapes(stmt.body) || escapes(stmt.otherwise);
      result.push_back(std::move(copy));
    }
    conditions_ = entered;
    return result;
  }

 private:
  struct Moved {
    Expr offset, safe;
    const Stmt *original, *run;
    Stmt replacement;
  };

  struct Inner {
    const Stmt* stmt;
    std::set<VarId> changed;
    int conditions;
    Block before;
    std::vector<Moved> moved;
  };

  // How many of the loops, from the outermost, must have begun before the value is known.
  size_t depth_of(const Expr& expr, VarId ignored = -1) const {
    for (size_t depth = loops_.size(); depth > 0; --depth) {
      std::set<VarId> changed = loops_[depth - 1].changed;
      changed.erase(ignored);
      if (mentions_any(expr, changed)) return depth;
    }
    return 0;
  }

  size_t depth_of_bounds(const Stmt& loop) const {
    if (loop.kind != Kind::For) return loops_.size();
    return std::max(depth_of(loop.operands[0]), depth_of(loop.operands[1]));
  }

  // When the load may run ahead of time, before the loop at that depth. Null if that is unknown.
  Expr safe_when(const Stmt& load, size_t depth, const Stmt* run) const {
    const auto is_steady = [&](const Inner& loop) { return depth_of_bounds(*loop.stmt) <= depth; };
    Expr safe = boolean(true);
    if (conditions_ == loops_[depth].conditions && !(run && escapes(run->body)) &&
        std::all_of(loops_.begin() + depth, loops_.end(), is_steady)) {
      for (auto loop = loops_.begin() + depth; loop != loops_.end(); ++loop) {
        if (loop->stmt != run)
          safe = both(safe, less(loop->stmt->operands[0], loop->stmt->operands[1]));
      }
      return safe;
    }
    const Array& array = region_.arrays[load.place.array];
    const int64_t offset = as_integer(load.place.offset).value_or(-1);
    if (array.storage != Storage::View || offset < 0 ||
        offset + load.element.bytes() > array.itemsize) {
      return nullptr;
    }
    for (int axis = 0; axis < array.rank(); ++axis) {
      safe =
          both(safe, less(cast(kU64, load.place.indexes[axis]), cast(kU64, array.extents[axis])));
    }
    return safe;
  }

  Stmt moved(const Stmt& stmt) {
    const ArrayId array = stmt.place.array;
    const Expr offset = byte_offset(region_, stmt.place);
    if (written_.contains(array) || !region_.arrays[array].on_host() || may_trap(offset) ||
        shapes_.of(stmt.place).uniform()) {
      return stmt;
    }
    size_t depth = depth_of(offset);
    const Stmt* run = depth > 0 ? loops_[depth - 1].stmt : nullptr;
    const size_t outer = run ? std::max(depth_of(offset, run->var), depth_of_bounds(*run)) : 0;
    if (run && run->id != kNoStmt && outer + 1 < depth) {
      depth = outer;
    } else {
      run = nullptr;
    }
    const Expr safe = depth < loops_.size() ? safe_when(stmt, depth, run) : nullptr;
    if (!safe || may_trap(safe)) return stmt;

    std::vector<Moved>& earlier = loops_[depth].moved;
    auto found = std::ranges::find_if(earlier, [&](const Moved& other) {
      return other.original->place.array == array && other.original->element == stmt.element &&
             other.run == run && same(other.offset, offset) && same(other.safe, safe);
    });
    if (found == earlier.end()) {
      found = earlier.insert(
          found, {offset, safe, &stmt, run, read_early(stmt, safe, run, loops_[depth].before)});
    }
    moved_any = true;
    Stmt replacement = found->replacement;
    replacement.var = stmt.var;
    return replacement;
  }

  // Returns the statement that takes the load's place.
  Stmt read_early(Stmt early, const Expr& safe, const Stmt* run, Block& before) {
    const Type type = early.element;
    const Expr value = region_.read(early.var = region_.add_variable("packed", type));
    const Block read{set(value->id, constant(type, {})), branch(safe, {early})};
    if (run == nullptr) {
      append(before, read);
      return set(-1, value);
    }
    const ArrayId buffer = region_.add_array({.name = "packed", .storage = Storage::Local});
    const Expr trip = sub(region_.read(run->var), run->operands[0]);
    const Place place{buffer, {}, mul(trip, integer(type.bytes()))};
    const VarId room = region_.add_variable("room", kI64);
    before.push_back({.kind = Kind::Allocate,
                      .id = run->id,
                      .var = room,
                      .place = {buffer},
                      .number = type.bytes()});
    Block copying = read;
    copying.push_back(store(place, value));
    const VarId counter = region_.add_variable("packing", kI64);
    substitute(copying, {{run->var, region_.read(counter)}});
    // There is room for the trips that the loop takes when it is reached, which it may not be.
    const Expr end = binary(Op::Min, run->operands[1], add(run->operands[0], region_.read(room)));
    before.push_back(for_loop(counter, run->operands[0], end, integer(1), std::move(copying)));
    return load(-1, type, place);
  }

  Region& region_;
  const Shapes shapes_;
  const std::set<ArrayId> written_;
  std::vector<Inner> loops_;
  int conditions_ = 0;  // How many branches and ways out stand before the statement at hand.
};

}  // namespace

Region pack_repeated_loads(Region region, StmtId loop, analysis::Assumptions& assumptions) {
  Stmt& widened = *find_loop(region.body, loop);
  Packer packer(region, widened);
  widened.body = packer.walk(widened.body);
  assumptions.unaliased |= packer.moved_any;
  return region;
}

}  // namespace cyoffload::transform
