#include "handwritten/arguments.hpp"

#include <fmt/format.h>

#include <cstring>

namespace cyoffload::handwritten {
namespace {

using device::Category;
using device::ItemType;
using Passing = device::Parameter::Passing;

bool is_integer(const ItemType& item) {
  return item.lanes == 1 && (item.category == Category::Bool || item.category == Category::Signed ||
                             item.category == Category::Unsigned);
}

bool is_real(const ItemType& item) {
  return item.lanes == 1 && item.category == Category::Float &&
         (item.bytes == 4 || item.bytes == 8);
}

// Its bytes mean nothing here, so only their number is checked.
bool is_opaque(const ItemType& item) { return !is_integer(item) && !is_real(item); }

std::string name_of(const ItemType& item) {
  const auto number = [&](std::string_view kind) {
    const std::string lane = fmt::format("{}{}", kind, 8 * item.bytes);
    return item.lanes == 1 ? lane : fmt::format("a vector of {} {}", item.lanes, lane);
  };
  switch (item.category) {
    case Category::Bool:
      return "bool";
    case Category::Signed:
      return number("int");
    case Category::Unsigned:
      return number("uint");
    case Category::Float:
      return number("float");
    case Category::Complex:
      return number("complex");
    case Category::Struct:
      return fmt::format("a struct of {} bytes", item.bytes);
    default:
      return item.bytes == 0 ? "any type" : fmt::format("{} raw bytes", item.bytes);
  }
}

std::string name_of(const Argument& argument) {
  if (argument.kind == Argument::Kind::Local) return "local memory";
  if (argument.kind == Argument::Kind::Value) return name_of(argument.item);
  return argument.item.category == Category::Unknown ? "a buffer"
                                                     : "an array of " + name_of(argument.item);
}

std::string name_of(const device::Parameter& parameter) {
  if (parameter.passing == Passing::Local) return "local memory";
  if (parameter.passing == Passing::Handle) return "an image or a sampler, which cannot be passed";
  return (parameter.passing == Passing::Value ? "" : "an array of ") + name_of(parameter.item);
}

bool items_suit(const Argument& argument, const ItemType& wanted) {
  const ItemType& given = argument.item;
  const int64_t whole = wanted.bytes * wanted.lanes;
  if (given.category == Category::Unknown || wanted.category == Category::Unknown) return true;
  if (wanted.category == Category::Struct) {
    const array::Extents& shape = argument.view.layout.shape;
    return given.bytes == whole || (given.category != Category::Struct && shape.size() > 1 &&
                                    shape.back() * given.bytes == whole);
  }
  if (given.category == Category::Struct) return given.bytes == whole && wanted.lanes > 1;
  if (given.category == Category::Complex)
    return wanted.category == Category::Float && given.bytes == 2 * wanted.bytes;
  // Every type of one byte serves for bytes.
  return given.bytes == wanted.bytes && (given.category == wanted.category || given.bytes == 1);
}

template <class T>
T read(const Argument& argument) {
  T value{};
  std::memcpy(&value, argument.host, argument.item.bytes);
  return value;
}

// Devices are little-endian, as the host is.
__int128 integer_in(const Argument& argument) {
  const int spare = static_cast<int>(128 - 8 * argument.item.bytes);
  const auto bits = read<unsigned __int128>(argument);
  return argument.item.category == Category::Signed ? static_cast<__int128>(bits << spare) >> spare
                                                    : static_cast<__int128>(bits);
}

template <class Real>
Real real_in(const Argument& argument) {
  if (is_integer(argument.item)) return static_cast<Real>(integer_in(argument));
  return argument.item.bytes == 4 ? static_cast<Real>(read<float>(argument))
                                  : static_cast<Real>(read<double>(argument));
}

bool fits(__int128 value, const ItemType& type) {
  const __int128 count = type.category == Category::Bool ? 2 : __int128{1} << 8 * type.bytes;
  const __int128 least = type.category == Category::Signed ? -count / 2 : 0;
  return least <= value && value < least + count;
}

std::string bytes_of(const auto& value, int64_t bytes) {
  return {reinterpret_cast<const char*>(&value), static_cast<size_t>(bytes)};
}

}  // namespace

void refuse(const Argument& argument, const device::Parameter& parameter) {
  throw WrongType(fmt::format("expected {}, got {}", name_of(parameter), name_of(argument)));
}

std::optional<Argument> as_value(const Argument& argument, const device::Parameter& parameter) {
  const array::View& view = argument.view;
  const ItemType& wanted = parameter.item;
  if (argument.kind != Argument::Kind::Memory || view.storage ||
      parameter.passing != Passing::Value)
    return std::nullopt;
  if (view.layout.rank() == 0) return Argument{.item = argument.item, .host = argument.host};
  if (!is_opaque(wanted) || view.bytes() != wanted.bytes * wanted.lanes ||
      !array::is_c_contiguous(view.layout, view.type.itemsize) ||
      (wanted.lanes > 1 && !items_suit(argument, wanted))) {
    return std::nullopt;
  }
  return Argument{.item = {Category::Struct, view.bytes()}, .host = argument.host};
}

void check_array(const Argument& argument, const device::Parameter& parameter) {
  const bool writes = parameter.passing == Passing::Pointer;
  if ((!writes && parameter.passing != Passing::ConstPointer) ||
      !items_suit(argument, parameter.item)) {
    refuse(argument, parameter);
  }
  if (writes && !argument.writable)
    throw std::invalid_argument("the array is read-only, so the parameter must point to `const`");
}

std::string bytes_for(const Argument& argument, const device::Parameter& parameter) {
  const ItemType &given = argument.item, &wanted = parameter.item;
  if (parameter.passing != Passing::Value) refuse(argument, parameter);
  if (is_integer(wanted) && is_integer(given)) {
    const __int128 value = integer_in(argument);
    if (fits(value, wanted)) return bytes_of(value, wanted.bytes);
    throw std::invalid_argument(fmt::format("{} does not fit in {}", value, name_of(wanted)));
  }
  if (is_real(wanted) && !is_opaque(given)) {
    return wanted.bytes == 4 ? bytes_of(real_in<float>(argument), 4)
                             : bytes_of(real_in<double>(argument), 8);
  }
  const bool as_bytes =
      given.category == Category::Unknown || (is_opaque(wanted) && is_opaque(given));
  if (wanted.category != Category::Unknown &&
      (!as_bytes || given.bytes != wanted.bytes * wanted.lanes)) {
    refuse(argument, parameter);
  }
  return {argument.host, static_cast<size_t>(given.bytes)};
}

}  // namespace cyoffload::handwritten
