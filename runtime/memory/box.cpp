#include "memory/box.hpp"

#include <algorithm>
#include <cstring>

#include "ir/rounding.hpp"
#include "memory/item_size.hpp"

namespace cyoffload::memory {
namespace {

using analysis::Box;

int64_t start_of_run(const Box& box, int64_t run) {
  int64_t start = box.start;
  for (auto axis = box.axes.rbegin(); axis != box.axes.rend(); ++axis) {
    start += run % axis->count * axis->stride;
    run /= axis->count;
  }
  return start;
}

// Calls copy(offset in the array, offset in the part, bytes) for each contiguous stretch.
template <class Copy>
void for_each_stretch(const Box& box, Part part, const Copy copy) {
  const Box::Axis inner = box.axes.empty() ? Box::Axis{1, 0} : box.axes.back();
  for (int64_t done = 0; done < part.bytes;) {
    const int64_t run = (part.first + done) / box.run, skipped = (part.first + done) % box.run;
    const int64_t start = start_of_run(box, run), left = part.bytes - done;
    if (skipped > 0 || left < box.run) {
      const int64_t bytes = std::min(box.run - skipped, left);
      copy(start + skipped, done, bytes);
      done += bytes;
      continue;
    }
    const int64_t count = std::min(inner.count - run % inner.count, left / box.run);
    with_size(box.run, [=](auto bytes) {
      for (int64_t i = 0; i < count; ++i) copy(start + i * inner.stride, done + i * bytes, bytes);
    });
    done += count * box.run;
  }
}

// What is not marked may belong to another thread, so it is not even written with its own value.
template <class Unit>
void scatter_marked(const Box& box, char* array, Part part, const char* packed, const char* flags,
                    Unit unit) {
  for_each_stretch(box, part, [=](int64_t to, int64_t from, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
      const int64_t at = from + done;
      const int64_t size = std::min<int64_t>(unit - at % unit, bytes - done);
      if (flags[at / unit] && size == unit) {
        std::memcpy(array + to + done, packed + at, unit);
      } else if (flags[at / unit]) {
        std::memcpy(array + to + done, packed + at, size);
      }
      done += size;
    }
  });
}

void scatter_all(const Box& box, char* array, Part part, const char* packed) {
  for_each_stretch(box, part, [=](int64_t to, int64_t from, auto bytes) {
    std::memcpy(array + to, packed + from, bytes);
  });
}

void visit_runs(const Box& box, size_t axis, int64_t start, Span window,
                const std::function<void(Span)>& visit) {
  if (axis == box.axes.size()) {
    if (const Span run = window.within({start, start + box.run}); !run.empty()) visit(run);
    return;
  }
  const auto [count, stride] = box.axes[axis];
  for (int64_t i = std::max<int64_t>((window.begin - start) / stride, 0);
       i < count && start + i * stride < window.end; ++i) {
    visit_runs(box, axis + 1, start + i * stride, window, visit);
  }
}

}  // namespace

void for_each_run(const Box& box, Span window, const std::function<void(Span)>& visit) {
  visit_runs(box, 0, box.start, window, visit);
}

void gather(const Box& box, const char* array, Part part, char* packed) {
  for_each_stretch(box, part, [=](int64_t from, int64_t to, auto bytes) {
    std::memcpy(packed + to, array + from, bytes);
  });
}

void scatter(const Box& box, char* array, Part part, const char* packed, Marks marks) {
  if (!marks.flags) return scatter_all(box, array, part, packed);
  // Marks mostly come in long stretches, so whole blocks are copied or skipped.
  static constexpr char kBlank[256] = {};
  const int64_t block_bytes = std::ssize(kBlank) * marks.unit;
  for (int64_t done = 0; done < part.bytes; done += block_bytes) {
    const Part block{part.first + done, std::min(block_bytes, part.bytes - done)};
    const char* flags = marks.flags + done / marks.unit;
    const int64_t count = ir::divide_up(block.bytes, marks.unit);
    if (!std::memchr(flags, 0, count)) {
      scatter_all(box, array, block, packed + done);
    } else if (std::memcmp(flags, kBlank, count) != 0) {
      with_size(marks.unit,
                [&](auto unit) { scatter_marked(box, array, block, packed + done, flags, unit); });
    }
  }
}

}  // namespace cyoffload::memory
