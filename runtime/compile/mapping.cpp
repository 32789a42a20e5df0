#include "compile/mapping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <sstream>
#include <stdexcept>

#include "ir/walk.hpp"
#include "transform/boxes.hpp"
#include "transform/grid.hpp"
#include "transform/strip.hpp"
#include "transform/team_plan.hpp"
#include "transform/teams.hpp"
#include "transform/tile.hpp"
#include "transform/weights.hpp"

namespace cyoffload::compile {

using transform::DeviceRegion;
using enum Mapping::Kind;

namespace {

struct Family {
  std::string_view name;
  int smallest, largest;
};
constexpr Family kFamilies[] = {
    {"threads", 1, 8}, {"boxes", 1, 8}, {"tiles", 1, 4}, {"teams", 2, 256}};

constexpr double kLightBody = 40;  // In cycles.
constexpr double kLargestJammed = 600;

// Strips help where threads wait for memory, and there are more than a card can hold.
int best_copies(const DeviceRegion& device) {
  const std::vector<const ir::Stmt*> nest = transform::parallel_nest(device);
  double threads = 1;
  double size = transform::size_of(nest.back()->body);
  for (const ir::Stmt* loop : nest) {
    const auto trips = static_cast<double>(transform::expected_trips(device.facts, loop->id));
    if (transform::stays_in_a_thread(trips, threads)) size *= trips;
    threads *= trips;
  }
  const bool diverges = any_stmt(nest.back()->body, [&](const ir::Stmt& stmt) {
    return stmt.kind == ir::Kind::Loop ||
           (stmt.kind == ir::Kind::For && device.facts.stmts[stmt.id].from_data);
  });
  return size <= kLightBody && !diverges && threads >= 8 * transform::kEnoughThreads ? 4 : 1;
}

bool allows_copies(const DeviceRegion& device, int copies) {
  return copies == 1 || (transform::can_run_in_strips(device) &&
                         copies * transform::size_of(device.region.body) <= kLargestJammed);
}

Mapping named(std::string_view name) {
  for (const Mapping::Kind kind : {Threads, Boxes, Tiles, Teams}) {
    const Family& family = kFamilies[static_cast<int>(kind)];
    for (Mapping mapping{kind, family.smallest}; mapping.size <= family.largest;
         mapping.size *= 2) {
      if (mapping.name() == name) return mapping;
    }
  }
  throw std::invalid_argument(
      fmt::format("CYOFFLOAD_KERNEL: '{}' names no kind of kernel. Give threads:N or boxes:N up to "
                  "8, tiles:N up to 4, or teams:N from 2 to 256, where N is a power of two.",
                  name));
}

}  // namespace

std::string Mapping::name() const {
  return fmt::format("{}:{}", kFamilies[static_cast<int>(kind)].name, size);
}

std::vector<Mapping> Mapping::listed(std::string names) {
  for (char& letter : names) letter = letter == ',' ? ' ' : static_cast<char>(std::tolower(letter));
  std::vector<Mapping> mappings;
  std::istringstream words(names);
  for (std::string name; words >> name;) mappings.push_back(named(name));
  return mappings;
}

std::vector<Mapping> rank_mappings(const DeviceRegion& device) {
  std::vector<Mapping> ranked;
  const auto add = [&](Mapping::Kind kind, int size) {
    if (size > 0 && std::ranges::count(ranked, Mapping{kind, size}) == 0)
      ranked.push_back({kind, size});
  };
  const int tile_copies = transform::tile_copies(device);
  const int copies = best_copies(device);
  DeviceRegion scratch = device;
  const int team_size = transform::best_team_size(scratch);
  add(Tiles, tile_copies);
  if (team_size == 0 && transform::boxes_pay(device)) {
    add(Boxes, copies);
    add(Boxes, 1);
  }
  add(Teams, team_size);
  add(Threads, copies);
  add(Threads, 1);
  add(Tiles, tile_copies == 2 ? 4 : std::min(tile_copies, 2));
  add(Teams, 8);
  add(Teams, 32);
  add(Boxes, 4);
  add(Threads, 4);
  add(Threads, copies == 1 ? 2 : 8);
  return ranked;
}

bool apply(Mapping mapping, DeviceRegion& device) {
  if (mapping.kind == Tiles) return transform::tile(device, mapping.size);
  if (mapping.kind == Teams) return transform::work_in_teams(device, mapping.size);
  if (!allows_copies(device, mapping.size)) return false;
  if (mapping.kind == Boxes) return transform::stage_boxes(device, mapping.size);
  transform::choose_grid(device);
  transform::choose_strips(device, mapping.size);
  transform::share_out_loops(device);
  return true;
}

}  // namespace cyoffload::compile
