#include "array/copy_loops.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "memory/item_size.hpp"

namespace cyoffload::array {
namespace {

struct Axis {
  int64_t extent, to, from;  // The last two are strides.
};

// `Size` is what `memory::with_size` gives.
template <class Size>
struct Copier {
  Size size;

  void row(Axis axis, char* to, const char* from) const {
    // A call pays only for a run of several items.
    if (axis.to == size && axis.from == size && axis.extent > 4) {
      std::memcpy(to, from, axis.extent * size);
    } else if (axis.to == size && axis.from == 0 && axis.extent * size >= 64) {
      repeat(axis.extent, to, from);
    } else {
#pragma GCC unroll 4
      for (int64_t k = 0; k < axis.extent; ++k)
        std::memcpy(to + k * axis.to, from + k * axis.from, size);
    }
  }

  void repeat(int64_t count, char* __restrict to, const char* __restrict item) const {
    if (std::all_of(item, item + size, [&](char byte) { return byte == *item; })) {
      std::memset(to, *item, count * size);
    } else {
      for (int64_t k = 0; k < count; ++k) std::memcpy(to + k * size, item, size);
    }
  }

  // The source is dense along `rows` and the target along `columns`.
  void square(Axis rows, Axis columns, char* __restrict to, const char* __restrict from) const {
    for (int64_t i = 0; i < kSide; ++i) {
#pragma GCC unroll 8
      for (int64_t j = 0; j < kSide; ++j)
        std::memcpy(to + i * rows.to + j * size, from + i * size + j * columns.from, size);
    }
  }

  void tile(Axis rows, Axis columns, char* to, const char* from) const {
    const bool dense = rows.from == size && columns.to == size;
    const int64_t height = dense ? rows.extent / kSide * kSide : 0;
    const int64_t width = columns.extent / kSide * kSide;
    for (int64_t j = 0; j < width; j += kSide) {
      for (int64_t i = 0; i < height; i += kSide)
        square(rows, columns, to + i * rows.to + j * size, from + i * size + j * columns.from);
    }
    for (int64_t i = width < columns.extent ? 0 : height; i < rows.extent; ++i) {
      const int64_t j = i < height ? width : 0;
      row({columns.extent - j, columns.to, columns.from}, to + i * rows.to + j * columns.to,
          from + i * rows.from + j * columns.from);
    }
  }

  // In tiles, so that both sides use whole cache lines.
  void crosswise(Axis rows, Axis columns, char* to, const char* from) const {
    const int64_t height = std::max<int64_t>(kCopiedRows, 128 / size), width = 2 * height;
    for (int64_t i = 0; i < rows.extent; i += height) {
      for (int64_t j = 0; j < columns.extent; j += width) {
        tile({std::min(height, rows.extent - i), rows.to, rows.from},
             {std::min(width, columns.extent - j), columns.to, columns.from},
             to + i * rows.to + j * columns.to, from + i * rows.from + j * columns.from);
      }
    }
  }

  void nest(std::span<const Axis> axes, bool is_crosswise, char* to, const char* from) const {
    const Axis first = axes[0];
    if (axes.size() == 1) return row(first, to, from);
    if (axes.size() == 2 && is_crosswise) return crosswise(first, axes[1], to, from);
    for (int64_t k = 0; k < first.extent; ++k, to += first.to, from += first.from) {
      if (axes.size() == 2) {
        row(axes[1], to, from);
      } else {
        nest(axes.subspan(1), is_crosswise, to, from);
      }
    }
  }

  static constexpr int64_t kSide = 8;
};

// If the source is densest along another axis than the last, moves that axis next to the last.
bool arrange_crosswise(std::span<Axis> axes) {
  const auto pace = [](const Axis& axis) {
    return axis.from == 0 || axis.extent == 1 ? INT64_MAX : std::abs(axis.from);
  };
  const auto densest = std::ranges::min_element(axes, {}, pace);
  if (axes.back().from == 0 || pace(*densest) >= std::abs(axes.back().from)) return false;
  if (densest + 1 == axes.end()) return false;
  std::rotate(densest, densest + 1, axes.end() - 1);
  return true;
}

}  // namespace

void run_copy(cyoffload_task* task) {
  const cyoffload_slot* given = task->arguments;
  const CopySlots slots{static_cast<int>(given[CopySlots::kRank].i),
                        static_cast<int>(given[CopySlots::kParts].i)};
  const int64_t itemsize = given[CopySlots::kItemsize].i;
  std::array<Axis, CopySlots::kMostAxes> room;  // An interrupt may not arrive inside malloc.
  const std::span<Axis> axes(room.data(), slots.rank);
  for (int axis = 0; axis < slots.rank; ++axis) {
    axes[axis] = {given[CopySlots::extents() + axis].i, given[slots.target_strides() + axis].i,
                  slots.parts ? 0 : given[slots.source() + axis].i};
  }
  std::array<char, CopySlots::kMostParts * sizeof(int64_t)> item{};
  for (int part = 0; part < slots.parts; ++part) {
    const int64_t bytes = itemsize / slots.parts;
    std::memcpy(&item.at(part * bytes), &given[slots.source() + part].i, bytes);
  }
  char* to = static_cast<char*>(given[slots.addresses()].p);
  const char* from = slots.parts ? item.data() : static_cast<char*>(given[slots.addresses() + 1].p);
  const auto narrow = [&](Axis& axis, int64_t begin, int64_t end) {
    axis.extent = std::min(axis.extent, end) - begin;
    to += begin * axis.to;
    from += begin * axis.from;
  };
  narrow(axes[0], task->begin, task->end);
  if (slots.rank > 1) narrow(axes[1], task->inner_begin, task->inner_end);
  const bool is_crosswise = arrange_crosswise(axes);
  memory::with_size(itemsize, [&](auto size) {
    Copier<decltype(size)>{size}.nest(axes, is_crosswise, to, from);
  });
}

}  // namespace cyoffload::array
