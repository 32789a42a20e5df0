#include "device/signature.hpp"

#include <fmt/format.h>

#include <sstream>

namespace cyoffload::device {

std::string pack(const Described& described) {
  std::string entry = described.signature.symbol + "\n";
  for (const auto& [passing, item, name] : described.signature.parameters) {
    entry += fmt::format("{} {} {} {}:{}\n", static_cast<int>(passing),
                         static_cast<char>(item.category), item.bytes, item.lanes, name);
  }
  return entry + '\0' + described.binary;
}

Described unpack(std::string_view entry) {
  const size_t end = entry.find('\0');
  Described described{.binary = std::string(entry.substr(end + 1))};
  std::istringstream lines{std::string(entry.substr(0, end))};
  std::getline(lines, described.signature.symbol);
  int passing = 0;
  char category = 0, colon = 0;
  for (Parameter next;
       lines >> passing >> category >> next.item.bytes >> next.item.lanes >> colon;) {
    next.passing = static_cast<Parameter::Passing>(passing);
    next.item.category = static_cast<Category>(category);
    std::getline(lines, next.name);
    described.signature.parameters.push_back(next);
  }
  return described;
}

}  // namespace cyoffload::device
