#include "array/ready/rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <type_traits>

namespace cyoffload::array::ready {
namespace {

// Independent partial results hide the latency of an addition, and fill vectors.
constexpr int kLanes = 32;

// Views need not be aligned.
template <class T>
T read(const char* place) {
  T item;
  std::memcpy(&item, place, sizeof item);
  return item;
}

template <class T>
void write(char* place, T item) {
  std::memcpy(place, &item, sizeof item);
}

// Arithmetic in it wraps.
template <class T>
using Wide = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;

template <class T>
T decode(ir::Value value) {
  return std::is_floating_point_v<T> ? static_cast<T>(value.f) : static_cast<T>(value.i);
}

template <class T>
ir::Value encode(T number) {
  if constexpr (std::is_floating_point_v<T>) return {.f = number};
  return {.i = static_cast<int64_t>(number)};
}

template <class T>
struct Axpy {
  static void run(Row row, ir::Value& value) {
    using Exact = std::conditional_t<std::is_integral_v<T>, std::common_type_t<T, unsigned>, T>;
    const Exact alpha = decode<T>(value);
    for (int64_t i = 0; i < row.count; ++i) {
      char* y = row.first + i * row.first_stride;
      write(y, static_cast<T>(read<T>(y) + alpha * read<T>(row.second + i * row.second_stride)));
    }
  }
};

// Compilers use vectors for floats only if the order is spelt out.
template <class T, class Item, class Fold>
T fold_in_lanes(int64_t count, T total, T identity, Item item, Fold fold) {
  int64_t i = 0;
  if (std::is_floating_point_v<T> && count >= kLanes) {
    T lanes[kLanes];
    std::ranges::fill(lanes, identity);
    for (; i + kLanes <= count; i += kLanes) {
#pragma GCC unroll 8
      for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = fold(lanes[lane], item(i + lane));
    }
    for (int half = kLanes / 2; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane) lanes[lane] = fold(lanes[lane], lanes[lane + half]);
    }
    total = fold(total, lanes[0]);
  }
  for (; i < count; ++i) total = fold(total, item(i));
  return total;
}

template <class T, bool kProducts>
struct Total {
  static void run(Row row, ir::Value& value) {
    const auto item = [&](int64_t i) {
      const auto x = static_cast<Wide<T>>(read<T>(row.first + i * row.first_stride));
      return kProducts ? x * static_cast<Wide<T>>(read<T>(row.second + i * row.second_stride)) : x;
    };
    value = encode(fold_in_lanes<Wide<T>>(row.count, decode<Wide<T>>(value), 0, item, std::plus()));
  }
};

template <class T, class Beats>
struct Extreme {
  static void run(Row row, ir::Value& value) {
    const auto item = [&](int64_t i) { return read<T>(row.first + i * row.first_stride); };
    const auto better = [](T best, T x) {
      const T ordered = Beats()(x, best) ? x : best;
      if constexpr (std::is_integral_v<T>) return ordered;
      return std::isnan(x) ? x : ordered;  // Nothing beats a NaN, so it stays.
    };
    value = encode(fold_in_lanes(row.count, decode<T>(value), decode<T>(value), item, better));
  }
};

template <class T>
using Sum = Total<T, false>;
template <class T>
using Dot = Total<T, true>;
template <class T>
using Min = Extreme<T, std::less<>>;
template <class T>
using Max = Extreme<T, std::greater<>>;

template <template <class> class Loop, class T>
[[gnu::flatten]] void run_baseline(const Row& row, ir::Value& value) {
  Loop<T>::run(row, value);
}

#ifdef __x86_64__
template <template <class> class Loop, class T>
[[gnu::flatten, gnu::target("avx2")]] void run_avx2(const Row& row, ir::Value& value) {
  if (row.first_stride != sizeof(T) || row.second_stride != sizeof(T)) {
    void (*const volatile strided)(const Row&, ir::Value&) = run_baseline<Loop, T>;
    return strided(row, value);  // Not inlined, which would only double the code.
  }
  Loop<T>::run({row.first, row.second, sizeof(T), sizeof(T), row.count}, value);
}
#endif

template <template <class> class Loop, class T>
RowLoop for_processor([[maybe_unused]] int32_t instruction_set) {
#ifdef __x86_64__
  if (instruction_set >= CYOFFLOAD_AVX2) return run_avx2<Loop, T>;
#endif
  return run_baseline<Loop, T>;
}

// In the order of Element.
template <template <class> class Loop, class... Types>
RowLoop for_one_of(Element element, int32_t instruction_set) {
  const RowLoop loops[] = {nullptr, for_processor<Loop, Types>(instruction_set)...};
  const auto index = static_cast<size_t>(element);
  return index < std::size(loops) ? loops[index] : nullptr;
}

template <template <class> class Loop>
RowLoop for_any_sign(Element element, int32_t instruction_set) {
  return for_one_of<Loop, uint8_t, uint16_t, uint32_t, uint64_t, uint8_t, uint16_t, uint32_t,
                    uint64_t, float, double>(element, instruction_set);
}

template <template <class> class Loop>
RowLoop for_real(Element element, int32_t instruction_set) {
  return for_one_of<Loop, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
                    float, double>(element, instruction_set);
}

}  // namespace

RowLoop find_row_loop(Operation operation, Element element, int32_t instruction_set) {
  switch (operation) {
    case Operation::Axpy:
      return for_any_sign<Axpy>(element, instruction_set);
    case Operation::Sum:
      return for_real<Sum>(element, instruction_set);
    case Operation::Min:
      return for_real<Min>(element, instruction_set);
    case Operation::Max:
      return for_real<Max>(element, instruction_set);
    case Operation::Dot:
      return for_real<Dot>(element, instruction_set);
    default:
      return nullptr;
  }
}

}  // namespace cyoffload::array::ready
