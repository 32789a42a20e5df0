// Regions from short texts, with made-up arguments.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "analysis/facts.hpp"
#include "ir/text.hpp"
#include "transform/prepare.hpp"

namespace cyoffload::testing {

// A loop over `i` below `n`, with vectors a and b, matrices m and w, integers `index`, a pointer p,
// and some spare variables. In `body`, #5 stands for (i64 5).
inline std::string region_text(const std::string& body, const std::string& declarations = "") {
  std::string typed;
  for (size_t at = 0; at < body.size(); ++at) {
    if (body[at] != '#') {
      typed += body[at];
      continue;
    }
    const size_t end = body.find_first_of(" )", at);
    typed += "(i64 " + body.substr(at + 1, end - at - 1) + ")";
    at = end - 1;
  }
  return R"((region 1 (var n i64 in) (var c i64 in) (var length i64 in) (var step i64 in)
      (var rows i64 in) (var columns i64 in) (var down i64 in) (var across i64 in)
      (var i i64) (var j i64) (var k i64) (var q i64) (var x f64) (var y f64)
      (array a view 8 (length) (step)) (array b view 8 (length) (step))
      (array m view 8 (rows columns) (down across)) (array w view 8 (rows columns) (down across))
      (array index view 8 (length) ((i64 8))) (array p pointer) (array tmp pointer dead))" +
         declarations + " (for i (i64 0) n (i64 1) " + typed + "))";
}

using Arguments = std::map<std::string, int64_t>;

struct Launch {
  explicit Launch(const std::string& body, const Arguments& given = {},
                  const std::string& declarations = "")
      : region(transform::prepare(ir::parse(region_text(body, declarations)))),
        facts(analysis::analyse(region, arguments(given).data())) {}
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  // Arrays lie far apart unless `given` has their addresses.
  std::vector<ir::Value> arguments(Arguments given) const {
    given.merge(Arguments{{"n", 100},
                          {"c", 10},
                          {"length", 1000},
                          {"step", 8},
                          {"rows", 100},
                          {"columns", 100},
                          {"down", 800},
                          {"across", 8}});
    std::vector<ir::Value> values;
    for (const ir::Variable& var : region.variables) {
      if (var.in) values.push_back({.i = given[var.name]});
    }
    for (const ir::Array& array : region.arrays) {
      const auto far_apart = static_cast<int64_t>(values.size()) << 32;
      if (array.on_host())
        values.push_back({.i = given.emplace(array.name, far_apart).first->second});
    }
    return values;
  }

  ir::ArrayId array(const std::string& name) const {
    return static_cast<ir::ArrayId>(std::ranges::find(region.arrays, name, &ir::Array::name) -
                                    region.arrays.begin());
  }
  analysis::Verdict verdict() const { return facts.finding.verdict; }
  analysis::Sharing sharing(const std::string& name) const {
    return facts.arrays.at(array(name)).sharing;
  }

  const ir::Region region;
  const analysis::Facts facts;
};

}  // namespace cyoffload::testing
