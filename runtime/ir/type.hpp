#pragma once

#include <cstdint>
#include <string_view>

namespace cyoffload::ir {

enum class Scalar : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64 };

inline constexpr std::string_view kScalarNames[] = {"bool", "i8",  "i16", "i32", "i64", "u8",
                                                    "u16",  "u32", "u64", "f32", "f64"};

struct Type {
  Scalar scalar = Scalar::I64;
  uint8_t lanes = 1;  // More than one only after widening to SIMD lanes.

  bool operator==(const Type&) const = default;

  constexpr bool is_bool() const { return scalar == Scalar::Bool; }
  constexpr bool is_float() const { return scalar >= Scalar::F32; }
  constexpr bool is_signed() const { return scalar >= Scalar::I8 && scalar <= Scalar::I64; }
  constexpr bool is_unsigned() const { return scalar >= Scalar::U8 && scalar <= Scalar::U64; }
  constexpr bool is_integer() const { return is_signed() || is_unsigned(); }

  // Of one lane.
  constexpr int bytes() const {
    constexpr int kBytes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8};
    return kBytes[static_cast<int>(scalar)];
  }
  constexpr int bits() const { return 8 * bytes(); }
  constexpr std::string_view name() const { return kScalarNames[static_cast<int>(scalar)]; }
  constexpr Type with_lanes(int count) const { return {scalar, static_cast<uint8_t>(count)}; }

  // The unsigned integer type of the same size.
  constexpr Type as_unsigned() const {
    const int size = bytes();
    return {size == 1   ? Scalar::U8
            : size == 2 ? Scalar::U16
            : size == 4 ? Scalar::U32
                        : Scalar::U64,
            lanes};
  }
};

inline constexpr Type kBool{Scalar::Bool};
inline constexpr Type kU8{Scalar::U8};
inline constexpr Type kI32{Scalar::I32};
inline constexpr Type kU32{Scalar::U32};
inline constexpr Type kI64{Scalar::I64};
inline constexpr Type kU64{Scalar::U64};
inline constexpr Type kF32{Scalar::F32};
inline constexpr Type kF64{Scalar::F64};

}  // namespace cyoffload::ir
