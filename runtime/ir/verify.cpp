#include "ir/verify.hpp"

#include <algorithm>

#include "ir/text.hpp"
#include "ir/walk.hpp"

namespace cyoffload::ir {
namespace {

constexpr int kMaxStatements = 20000;
constexpr int kMaxNesting = 64;
constexpr size_t kMaxLoops = 16;

void require(bool holds, const char* complaint) {
  if (!holds) throw InvalidRegion(complaint);
}

class Verifier {
 public:
  explicit Verifier(const Region& region) : region_(region), assigned_(assigned_in(region.body)) {
    for_each_stmt(region.body, [&](const Stmt& stmt) {
      if (stmt.kind == Kind::For)
        require(counters_.insert(stmt.var).second, "loops share a counter");
    });
  }

  bool is_fixed(const Expr& expr) const {
    return expr->op == Op::Constant ||
           (expr->op == Op::Variable && region_.variables[expr->id].in &&
            !assigned_.contains(expr->id));
  }

  void check_array(const Array& array) const {
    require(array.extents.size() == array.strides.size(), "extents and strides differ in number");
    require(array.storage != Storage::View || array.itemsize > 0, "an item has no size");
    const auto fixed = [this](const Expr& expr) { return is_fixed(expr); };
    require(std::ranges::all_of(array.extents, fixed) && std::ranges::all_of(array.strides, fixed),
            "an extent or a stride may change");
  }

  void check_block(const Block& block, int depth) {
    require(depth <= kMaxNesting,
            "its statements are nested more than 64 deep, with each `elif` as a level.\n"
            "Split the loop, or look the cases up in a table");
    for (const Stmt& stmt : block) {
      check_own_parts(stmt);
      if (stmt.kind == Kind::Block) open_labels_.insert(stmt.number);
      if (stmt.is_loop()) open_loops_.push_back(stmt.var);
      require(open_loops_.size() <= kMaxLoops,
              "its loops are nested more than 16 deep.\nLet one loop count for several");
      check_block(stmt.body, depth + 1);
      check_block(stmt.otherwise, depth + 1);
      if (stmt.is_loop()) open_loops_.pop_back();
      if (stmt.kind == Kind::Block) open_labels_.erase(stmt.number);
    }
  }

 private:
  void check_own_parts(const Stmt& stmt) {
    for_each_read(stmt, [&](VarId id) {
      require(!counters_.contains(id) || std::ranges::count(open_loops_, id) > 0,
              "a counter is read outside its loop");
    });
    if (stmt.touches_memory()) {
      require(stmt.place.indexes.size() == region_.arrays[stmt.place.array].extents.size(),
              "a place has the wrong number of indexes");
      require(!stmt.element.is_bool(), "memory cannot hold a bool");
    }
    if (stmt.kind == Kind::For) {
      const Variable& counter = region_.variables[stmt.var];
      require(counter.type == kI64 && !counter.in, "a counter is not a local i64");
      require(as_integer(stmt.operands[2]) > 0, "a step is not a positive constant");
    } else if (stmt.assigns()) {
      require(!counters_.contains(stmt.var), "a counter is assigned");
    }
    require(stmt.kind != Kind::Exit || open_labels_.contains(stmt.number), "an exit has no block");
    require(stmt.kind != Kind::Block || used_labels_.insert(stmt.number).second,
            "blocks share a label");
    require(stmt.kind != Kind::Fail || stmt.number > 0, "an error code is not positive");
  }

  const Region& region_;
  std::set<VarId> assigned_, counters_;
  std::vector<VarId> open_loops_;
  std::set<int> open_labels_, used_labels_;
};

}  // namespace

void verify(const Region& region) {
  require(region.statement_count <= kMaxStatements, "it has more than 20,000 statements");
  require(region.body.size() == 1 && region.loop().kind == Kind::For, "it is not one loop");
  Verifier verifier(region);
  const std::vector<Expr>& bounds = region.loop().operands;
  require(as_integer(bounds[0]) == 0 && verifier.is_fixed(bounds[1]) && as_integer(bounds[2]) == 1,
          "its loop does not count from 0 by 1 to a fixed end");
  for (const Array& array : region.arrays) verifier.check_array(array);
  verifier.check_block(region.body, 1);
  for (const State& state : region.state) {
    require(state.incoming >= 0 && state.identity->op == Op::Constant, "its state is malformed");
  }
  require(
      !any_stmt(region.merge,
                [](const Stmt& stmt) { return stmt.kind != Kind::Set && stmt.kind != Kind::If; }),
      "its merge does more than compute");
}

}  // namespace cyoffload::ir
