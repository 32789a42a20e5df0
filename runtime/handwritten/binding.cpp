#include "handwritten/binding.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cyoffload::handwritten {

Binding::Binding(const device::Source& source, const device::Program& program,
                 std::span<const Argument> arguments, bool local_is_parameter, Operands& operands) {
  const std::vector<device::Parameter>& parameters = program.signature()->parameters;
  const auto is_parameter = [&](const Argument& argument) {
    return local_is_parameter || argument.kind != Argument::Kind::Local;
  };
  const size_t count = std::ranges::count_if(arguments, is_parameter);
  if (count != parameters.size()) {
    throw WrongType(fmt::format("{} takes {} argument{}, but got {}", source.entry,
                                parameters.size(), parameters.size() == 1 ? "" : "s", count));
  }
  if (arguments.size() > count + 1)
    throw WrongType("a CUDA kernel has one block of `extern __shared__` memory");
  const device::Parameter shared{device::Parameter::Passing::Local};
  passed_.reserve(arguments.size());
  values_.reserve(arguments.size());
  local_bytes_ = program.limits().local_bytes;
  for (auto next = parameters.begin(); const Argument& argument : arguments) {
    const device::Parameter& parameter = is_parameter(argument) ? *next++ : shared;
    const auto placed = [&](const std::exception& error) {
      return fmt::format("argument {}{} of {}: {}", passed_.size() + 1,
                         parameter.name.empty() ? "" : " (" + parameter.name + ")", source.entry,
                         error.what());
    };
    try {
      passed_.push_back(bind(argument, parameter, program.limits(), operands));
    } catch (const WrongType& error) {
      throw WrongType(placed(error));
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(placed(error));
    }
  }
}

device::Argument Binding::bind(const Argument& argument, const device::Parameter& parameter,
                               const device::Limits& limits, Operands& operands) {
  if (const std::optional<Argument> value = as_value(argument, parameter))
    return bind(*value, parameter, limits, operands);
  if (argument.kind == Argument::Kind::Memory) {
    check_array(argument, parameter);
    operands.add(argument, parameter, passed_.size());
    return {};
  }
  if (argument.kind == Argument::Kind::Value) {
    const std::string& value = values_.emplace_back(bytes_for(argument, parameter));
    return {.bytes = std::ssize(value), .value = value.data()};
  }
  if (parameter.passing != device::Parameter::Passing::Local) refuse(argument, parameter);
  const int64_t bytes = argument.item.bytes, room = limits.max_local_bytes - local_bytes_;
  if (bytes < 1 || bytes > room) {
    throw std::invalid_argument(
        fmt::format("local memory must be from 1 to {} bytes here, not {}", room, bytes));
  }
  local_bytes_ += bytes;
  return {.bytes = bytes, .local = true};
}

}  // namespace cyoffload::handwritten
