#include "device/cuda/describe.hpp"

#include <fmt/format.h>

#include <charconv>

namespace cyoffload::device::cuda {

// From its lowest byte up, a code has the passing, the category, the lanes, and a lane's size.
const char* const kDescribingPrelude = R"(namespace cyoffload_types {
template <char category, long long bytes, int lanes = 1> struct Is {
  static constexpr long long code = bytes << 24 | lanes << 16 | category << 8;
};
template <class T, class = void> struct Struct : Is<'?', 0> {};
template <class T> struct Struct<T, decltype(void(sizeof(T)))> : Is<'V', sizeof(T)> {};
template <class T, bool = __is_enum(T)> struct Item : Struct<T> {};
template <class T> struct Item<T, true> : Item<__underlying_type(T)> {};
template <class T, decltype(sizeof 0) n> struct Item<T[n], false> : Item<T> {};
template <> struct Item<void> : Is<'?', 0> {};
template <> struct Item<bool> : Is<'b', 1> {};
template <> struct Item<char> : Is<'i', 1> {};
#define CYOFFLOAD_NUMBER(T, vector, category) \
  template <> struct Item<T> : Is<category, sizeof(T)> {}; \
  template <> struct Item<vector##2> : Is<category, sizeof(T), 2> {}; \
  template <> struct Item<vector##3> : Is<category, sizeof(T), 3> {}; \
  template <> struct Item<vector##4> : Is<category, sizeof(T), 4> {};
CYOFFLOAD_NUMBER(signed char, char, 'i') CYOFFLOAD_NUMBER(unsigned char, uchar, 'u')
CYOFFLOAD_NUMBER(short, short, 'i') CYOFFLOAD_NUMBER(unsigned short, ushort, 'u')
CYOFFLOAD_NUMBER(int, int, 'i') CYOFFLOAD_NUMBER(unsigned, uint, 'u')
CYOFFLOAD_NUMBER(long, long, 'i') CYOFFLOAD_NUMBER(unsigned long, ulong, 'u')
CYOFFLOAD_NUMBER(long long, longlong, 'i') CYOFFLOAD_NUMBER(unsigned long long, ulonglong, 'u')
CYOFFLOAD_NUMBER(float, float, 'f') CYOFFLOAD_NUMBER(double, double, 'f')
template <class T> constexpr long long code = Item<T>::code;
template <class T> constexpr long long code<T*> = Item<T>::code + 1;
template <class T> constexpr long long code<volatile T*> = code<T*>;
template <class T> constexpr long long code<const T*> = code<T*> + 1;
template <class T> constexpr long long code<const volatile T*> = code<const T*>;
template <long long...> struct Codes;
template <class... T> __device__ Codes<code<T>...>* codes_of(void (*)(T...));
template <class> __global__ void spell() {}
}
#line 1 "kernel.cu"
)";

std::string describing_expression(std::string_view kernel) {
  return fmt::format("cyoffload_types::spell<decltype(cyoffload_types::codes_of({}))>", kernel);
}

std::vector<Parameter> parameters_in(std::string_view mangled) {
  constexpr std::string_view kLongLong = "Lx";
  std::vector<Parameter> parameters;
  for (size_t at = 0; (at = mangled.find(kLongLong)) != std::string_view::npos;) {
    mangled.remove_prefix(at + kLongLong.size());
    int64_t code = 0;
    std::from_chars(mangled.begin(), mangled.end(), code);
    parameters.push_back({static_cast<Parameter::Passing>(code & 0xff),
                          {static_cast<Category>(code >> 8 & 0xff), code >> 24,
                           static_cast<int>(code >> 16 & 0xff)}});
  }
  return parameters;
}

}  // namespace cyoffload::device::cuda
