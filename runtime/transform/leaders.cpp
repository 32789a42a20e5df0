#include "transform/leaders.hpp"

#include <algorithm>
#include <span>

#include "analysis/liveness.hpp"
#include "ir/walk.hpp"
#include "transform/loops.hpp"

namespace cyoffload::transform {

using namespace ir;

namespace {

// In a short loop the leader changes often, and the branch that looks it up is mispredicted.
constexpr int kMostShortTrips = 32;

bool meet(const std::set<VarId>& some, const std::set<VarId>& others) {
  return std::ranges::any_of(some, [&](VarId id) { return others.contains(id); });
}

// The body of a loop, in the order that it had, but with the lookup taken out.
struct Search {
  Block lookup, before;
  Stmt choice;
  Block after;
};

// The lookup is what depends on nothing in the loop but the variables that the choice sets.
Search take_apart(const Stmt& loop, size_t choice) {
  Search search{.choice = loop.body[choice],
                .after = {loop.body.begin() + choice + 1, loop.body.end()}};
  std::set<VarId> known = assigned_in(search.choice.body), unknown = changed_by(loop), seen = known;
  std::erase_if(unknown, [&](VarId id) { return known.contains(id); });
  for (const Stmt& stmt : std::span(loop.body).first(choice)) {
    const std::set<VarId> reads = read_in({stmt}), sets = assigned_in({stmt});
    // A guard may only correct what the lookup has computed.
    const bool fits = stmt.unlikely ? !meet(sets, unknown) : stmt.assigns() && !stmt.is_loop();
    if (fits && meet(reads, known) && !meet(reads, unknown) && !meet(sets, seen)) {
      search.lookup.push_back(stmt);
      for (const VarId id : sets) known.insert(id), unknown.erase(id);
    } else {
      search.before.push_back(stmt);
      seen.insert(reads.begin(), reads.end());
    }
  }
  return search;
}

// The load that has just fetched the new leader's element, if that is all the lookup does.
const Stmt* fetched_already(const Search& search) {
  if (search.lookup.size() != 1 || search.choice.body.size() != 1) return nullptr;
  const Stmt& change = search.choice.body.front();
  Block wanted = search.lookup;
  substitute(wanted, {{change.var, change.operands[0]}});
  for (auto load = search.before.begin(); load != search.before.end(); ++load) {
    if (load->kind != Kind::Load || !same_element(*load, wanted.front())) continue;
    const std::set<VarId> since = assigned_in({load + 1, search.before.end()});
    if (!since.contains(load->var) && !mentions_any(load->place, since) &&
        !mentions_any(load->place, {load->var}))
      return &*load;
  }
  return nullptr;
}

class Holder {
 public:
  explicit Holder(Region& region) : region_(region), original_(region) {}

  Block hold(Stmt loop) {
    if (loop.kind != Kind::For || loop.id == kNoStmt || !written_in(loop.body).empty() ||
        meet(read_in({{.operands = loop.operands}}), assigned_in(loop.body)))
      return {std::move(loop)};
    const Stmt plain = loop;
    Block first_lookups;
    for (size_t k = 0; k < loop.body.size(); ++k) {
      if (!is_choice(loop.body[k])) continue;
      Search search = take_apart(loop, k);
      if (!can_move_lookup(search, loop.id)) continue;
      search.choice.body.push_back(next_lookup(search, loop));
      k = search.before.size();
      loop.body = std::move(search.before);
      loop.body.push_back(std::move(search.choice));
      append(loop.body, std::move(search.after));
      append(first_lookups, std::move(search.lookup));
    }
    if (first_lookups.empty()) return {std::move(loop)};
    first_lookups.push_back(std::move(loop));
    return {if_long(region_, plain, kMostShortTrips, std::move(first_lookups))};
  }

 private:
  // A variable that builds on its own value is a cursor, which moves too often.
  static bool is_choice(const Stmt& stmt) {
    return stmt.kind == Kind::If && !stmt.unlikely && stmt.otherwise.empty() &&
           std::ranges::all_of(stmt.body, [](const Stmt& each) {
             return each.kind == Kind::Set && !reads_variable(each, each.var);
           });
  }

  Stmt next_lookup(const Search& search, const Stmt& loop) const {
    if (const Stmt* load = fetched_already(search))
      return set(search.lookup.front().var, region_.read(load->var));
    // The last iteration's leader may be one that was never meant to be looked up.
    return branch(less(add(region_.read(loop.var), integer(1)), loop.operands[1]), search.lookup);
  }

  bool can_move_lookup(const Search& search, StmtId loop) const {
    const std::set<VarId> found = assigned_in(search.lookup);
    if (!any_stmt(search.lookup, &Stmt::reads_memory) || leaves_early(search.lookup)) return false;
    Block others = search.before;
    append(others, search.after);
    const std::set<VarId> leaders = assigned_in(search.choice.body), rest = assigned_in(others);
    if (escapes(others) || meet(rest, leaders) || meet(rest, found)) return false;
    // What it finds will change at the choice, so nothing later may read that.
    return !meet(found, read_in(search.after)) &&
           !meet(found, analysis::live_out_of(original_, *find_loop(original_.body, loop)));
  }

  Region& region_;
  const Region original_;
};

}  // namespace

Region hold_leaders(Region region) {
  Holder holder(region);
  replace_stmts(region.loop().body, [&](Stmt stmt) { return holder.hold(std::move(stmt)); });
  return region;
}

}  // namespace cyoffload::transform
