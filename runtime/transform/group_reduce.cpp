#include "transform/group_reduce.hpp"

#include <bit>

namespace cyoffload::transform {

using namespace ir;

Expr to_slot(const Expr& value) {
  return cast(kI64, value->type.is_float() ? bitcast(value->type.as_unsigned(), value) : value);
}

Expr from_slot(Type type, const Expr& slot) {
  return type.is_float() ? bitcast(type, cast(type.as_unsigned(), slot)) : cast(type, slot);
}

void reduce_in_groups(DeviceRegion& device) {
  Region& region = device.region;
  if (region.state.empty()) return;
  const int64_t threads = device.threads_per_group();
  const auto count = static_cast<int64_t>(region.state.size());
  const ArrayId shared = region.add_array(
      {.name = "states", .storage = Storage::Group, .itemsize = 8 * threads * count});
  const Expr thread = device.thread_in_group();
  const Expr level = region.fresh("level");
  const Expr reach = binary(Op::Shr, integer(threads / 2), level);
  const Expr slot = region.fresh("slot");
  Block start;
  Block publish;
  Block fetch;
  Block finish;
  for (int64_t k = 0; k < count; ++k) {
    const State& state = region.state[k];
    const Expr own = to_slot(region.read(state.var));
    const auto of_thread = [&](const Expr& number) {
      return Place{shared, {}, mul(add(number, integer(k * threads)), integer(8))};
    };
    const Expr result = add(mul(DeviceRegion::group_number(), integer(count)), integer(k));
    region.variables[state.var].in = false;
    start.push_back(set(state.var, state.identity));
    publish.push_back(store(of_thread(thread), own));
    append(fetch, {load(slot->id, kI64, of_thread(add(thread, reach))),
                   set(state.incoming, from_slot(state.identity->type, slot))});
    finish.push_back(store({device.state, {}, mul(result, integer(8))}, own));
  }
  append(fetch, region.merge);
  append(fetch, publish);
  append(start, std::move(region.body));
  append(start, publish);
  const int levels = std::countr_zero(static_cast<uint64_t>(threads));
  start.push_back(
      for_loop(level->id, integer(0), integer(levels), integer(1),
               {DeviceRegion::barrier(), branch(less(thread, reach), std::move(fetch))}));
  start.push_back(branch(binary(Op::Eq, thread, integer(0)), std::move(finish)));
  region.body = std::move(start);

  device.wants_few_groups = true;
}

}  // namespace cyoffload::transform
