#include "array/ready/operations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>

#include "array/copy.hpp"
#include "array/ready/rows.hpp"
#include "cpu/signals.hpp"
#include "ir/evaluate.hpp"
#include "launch/launch.hpp"

namespace cyoffload::array::ready {
namespace {

constexpr double kItemsWorthCollapsing = 2048;

// A signal's handler may jump, and must not do so out of malloc.
struct Uninterrupted : cpu::BlockedSignals {
  Uninterrupted() : BlockedSignals(Interrupts) {}
};

Layout layout_of(const Strided& view) {
  return {{view.shape.begin(), view.shape.end()}, {view.strides.begin(), view.strides.end()}};
}

std::string shape_text(const Strided& view) { return to_text(layout_of(view).shape); }

void check_product(const Strided& out, const Strided& a, const Strided& b) {
  const bool fits = out.shape.size() == 2 && a.shape.size() == 2 && b.shape.size() == 2 &&
                    a.shape[1] == b.shape[0] && out.shape[0] == a.shape[0] &&
                    out.shape[1] == b.shape[1];
  if (fits) return;
  throw std::invalid_argument(
      fmt::format("the shapes must be (m, k), (k, n) and (m, n), but are {}, {} and {}",
                  shape_text(a), shape_text(b), shape_text(out)));
}

void check(Operation operation, std::span<const Strided> views) {
  const Strided& first = views[0];
  for (const Strided& view : views.subspan(1)) {
    // An output is the last argument, though the first view.
    const auto [x, y] = reduces(operation) ? std::pair(&first, &view) : std::pair(&view, &first);
    if (x->element != y->element) {
      throw WrongType(fmt::format("the items must have one type, but are {} and {}",
                                  name_of(x->element), name_of(y->element)));
    }
    if (operation != Operation::Matmul && !std::ranges::equal(x->shape, y->shape)) {
      throw std::invalid_argument(fmt::format("the shapes must be equal, but are {} and {}",
                                              shape_text(*x), shape_text(*y)));
    }
  }
  if (operation == Operation::Matmul) check_product(first, views[1], views[2]);
  if (first.shape.size() > kMostRank)
    throw std::invalid_argument(fmt::format("a view may have {} dimensions", kMostRank));
  if ((operation == Operation::Min || operation == Operation::Max) &&
      std::ranges::count(first.shape, 0) > 0) {
    throw std::invalid_argument("the view is empty");
  }
}

ir::Value encode(long double number, ir::Type type) {
  if (type == ir::kF32) return {.f = static_cast<float>(number)};
  if (type.is_float()) return {.f = static_cast<double>(number)};
  if (!(number >= INT64_MIN && number <= UINT64_MAX) || number != std::trunc(number))
    throw std::invalid_argument(fmt::format("the items are integers, but {} is not", number));
  return {.i = number < 0 ? static_cast<int64_t>(number)
                          : static_cast<int64_t>(static_cast<uint64_t>(number))};
}

long double decode(ir::Value value, ir::Type type) {
  if (type.is_float()) return value.f;
  if (type.is_signed()) return static_cast<long double>(value.i);
  return static_cast<long double>(static_cast<uint64_t>(value.i));
}

void set_operand(Job& job, int operand, const Strided& view) {
  job.data[operand] = view.data;
  std::ranges::copy(view.strides, job.strides[operand].begin());
  if (operand > 0) return;
  job.rank = static_cast<int>(view.shape.size());
  std::ranges::copy(view.shape, job.extents.begin());
}

bool is_dense(const Strided& view) {
  int64_t expected = dtype_of(view.element).itemsize;
  for (size_t axis = view.shape.size(); axis-- > 0; expected *= view.shape[axis]) {
    if (view.strides[axis] != expected) return false;
  }
  return true;
}

// Gives the job as few axes as it takes, unless finding them costs more than it saves.
void set_operands(Job& job, const Strided& first, const Strided& second) {
  set_operand(job, 0, first);
  set_operand(job, 1, second);
  if (is_dense(first) && is_dense(second)) {
    job.extents[0] = static_cast<int64_t>(job.items());
    job.strides[0][0] = job.strides[1][0] = first.strides.back();
    job.rank = 1;
  } else if (job.items() >= kItemsWorthCollapsing) {
    const Uninterrupted while_allocating;
    Layout layouts[] = {layout_of(first), layout_of(second)};
    collapse(layouts);
    set_operand(job, 0, {first.data + layouts[0].offset, layouts[0].shape, layouts[0].strides});
    set_operand(job, 1, {second.data + layouts[1].offset, layouts[1].shape, layouts[1].strides});
  }
}

cyoffload_view as_view(const Strided& view) {
  return {view.data, dtype_of(view.element).itemsize, static_cast<int32_t>(view.shape.size()),
          view.shape.data(), view.strides.data()};
}

bool may_overlap(const Strided& a, const Strided& b) {
  const auto reach = [](const Strided& view) {
    return reach_of(view.shape, view.strides, reinterpret_cast<intptr_t>(view.data),
                    dtype_of(view.element).itemsize);
  };
  return reach(a).overlaps(reach(b));
}

// Whether writing the output may change an item of the input that is still to be read.
bool spoils(Operation operation, const Strided& out, const Strided& input) {
  const bool in_step = operation != Operation::Matmul && out.data == input.data &&
                       std::ranges::equal(out.strides, input.strides);
  return !reduces(operation) && !in_step && may_overlap(out, input);
}

}  // namespace

Operations::Operations(launch::Runtime& runtime, FindProduct find_product)
    : runtime_(runtime), find_product_(find_product) {
  for (const Operation operation : {Operation::Copy, Operation::Fill}) {
    for (size_t element = 0; element < kElements; ++element) {
      sites_[static_cast<int>(operation)][element] = {
          .file = kFileName,
          .function = name_of(operation),
          .part_size = part_type(static_cast<Element>(element)).bytes()};
    }
  }
}

long double Operations::run(Operation operation, std::span<const Strided> views, long double number,
                            const Caller& caller) {
  check(operation, views);
  const ir::Type type = part_type(views[0].element);
  const ir::Value value = operation == Operation::Min   ? ir::highest(type)
                          : operation == Operation::Max ? ir::lowest(type)
                                                        : encode(number, type);
  const ir::Value result = run_checked(operation, views, value, caller);
  return reduces(operation) ? decode(result, part_type(result_of(operation, views[0].element))) : 0;
}

ir::Value Operations::run_checked(Operation operation, std::span<const Strided> views,
                                  ir::Value value, const Caller& caller) {
  const Element element = views[0].element;
  for (size_t k = 1; k < views.size(); ++k) {
    if (!spoils(operation, views[0], views[k])) continue;
    const Uninterrupted while_allocated;
    const int64_t itemsize = dtype_of(element).itemsize;
    const Layout layout = dense_like(layout_of(views[k]), itemsize);
    const auto spare = std::make_unique_for_overwrite<char[]>(layout.size() * itemsize);
    std::vector apart(views.begin(), views.end());
    apart[k] = {spare.get(), layout.shape, layout.strides, element};
    copy(Operation::Copy, apart[k], views[k], caller);
    return run_checked(operation, apart, value, caller);
  }
  if (operation == Operation::Copy) {
    copy(operation, views[0], views[1], caller);
  } else if (operation == Operation::Fill) {
    std::array<char, 16> item{};  // The imaginary part stays 0.
    const auto single = static_cast<float>(value.f);
    if (part_type(element) == ir::kF32) {
      std::memcpy(item.data(), &single, sizeof single);
    } else {
      std::memcpy(item.data(), &value, part_type(element).bytes());
    }
    copy(operation, views[0], {item.data(), {}, {}, element}, caller);
  } else {
    Job job = describe(operation, views, value);
    Region& region = region_for(job);
    job.product = region.product();
    return region.run(job, caller);
  }
  return {};
}

void Operations::copy(Operation operation, const Strided& to, const Strided& from,
                      const Caller& caller) {
  cyoffload_copy_site& site = sites_[static_cast<int>(operation)][static_cast<int>(to.element)];
  cyoffload_call call = caller.call();
  if (copy_view(runtime_, &site, call, as_view(to), as_view(from)) == CYOFFLOAD_DONE) return;
  call.threads = 1;
  copy_view(runtime_, nullptr, call, as_view(to), as_view(from));
  launch::finish(runtime_, call);
}

Job Operations::describe(Operation operation, std::span<const Strided> views, ir::Value value) {
  Job job{.operation = operation, .element = views[0].element, .value = value};
  if (operation == Operation::Matmul) {
    for (int k = 0; k < 3; ++k) set_operand(job, k, views[k]);
    job.extents[2] = views[1].shape[1];
    return job;
  }
  job.row_loop = find_row_loop(operation, job.element, runtime_.options.instruction_set);
  if (!job.row_loop) throw WrongType(fmt::format("it takes no {} items", name_of(job.element)));
  set_operands(job, views[0], views.back());
  return job;
}

Region& Operations::region_for(Job& job) {
  auto& slot =
      regions_[static_cast<int>(job.operation)][static_cast<int>(job.element)][job.rank - 1];
  Region* region = slot.load();
  if (region) return *region;
  const Uninterrupted while_allocating;
  if (job.operation == Operation::Matmul) {
    job.product = find_product_(name_of(job.element).data());
    if (!job.product.loop) throw std::runtime_error("cyoffload.matmul needs NumPy");
  }
  auto fresh = std::make_unique<Region>(runtime_, job);
  if (!slot.compare_exchange_strong(region, fresh.get())) return *region;
  fresh->load();
  return *fresh.release();
}

}  // namespace cyoffload::array::ready
