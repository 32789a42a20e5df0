// The operations of `cimport cyoffload`, on strided host memory.
#pragma once

#include <atomic>
#include <span>

#include "array/ready/region.hpp"

namespace cyoffload::array::ready {

struct Strided {
  char* data;
  std::span<const int64_t> shape, strides;
  Element element;
};

// Any thread may call any function. The runtime holds on to its regions, so keep it for good.
class Operations {
 public:
  using FindProduct = Gufunc (*)(const char* element_name);

  Operations(launch::Runtime& runtime, FindProduct find_product);

  // The output comes first in `views`. It gets what it would if all inputs were read before it is
  // written. `number` is the scalar argument; a reduction returns its result. Throws WrongType,
  // and std::invalid_argument for other mistakes.
  long double run(Operation operation, std::span<const Strided> views, long double number,
                  const Caller& caller);

 private:
  static constexpr size_t kElements = static_cast<size_t>(Element::Opaque);

  ir::Value run_checked(Operation operation, std::span<const Strided> views, ir::Value value,
                        const Caller& caller);
  void copy(Operation operation, const Strided& to, const Strided& from, const Caller& caller);
  Job describe(Operation operation, std::span<const Strided> views, ir::Value value);
  Region& region_for(Job& job);

  launch::Runtime& runtime_;
  const FindProduct find_product_;
  cyoffload_copy_site sites_[2][kElements];  // Copy and Fill are as statements on slices.
  std::atomic<Region*> regions_[std::size(kOperationNames)][kElements][kMostRank] = {};
};

}  // namespace cyoffload::array::ready
