// Compiles regions' CPU code, and compares each instruction set's result with the plain variant's.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analysis/facts.hpp"

namespace cyoffload::tests {

// A region's `in` variables are its trip count `n`, ARRAY.stride for an array with rows of `n`, and
// others that are all 5. The name of each array starts with its element's type and a dot. The
// elements of `i64.index` are below `n`.
class Compiled {
 public:
  // `compiler` is a command with its flags. Any warning is an error.
  Compiled(const std::vector<std::string>& regions, const std::string& compiler);

  bool is_widened(size_t region) const;

  // Arrays end at a page that may not be touched. Floats may be `ulps` apart.
  void compare(size_t region, int64_t n, int ulps = 0) const;

 private:
  std::vector<ir::Region> regions_;
  std::vector<cyoffload_region> modules_;
  std::shared_ptr<void> library_;
};

}  // namespace cyoffload::tests
