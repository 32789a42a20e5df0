#include "api/pxd.hpp"

#include <fmt/format.h>

#include <bit>

#include "api/process.hpp"
#include "cyoffload_pxd.h"

namespace cyoffload::api {
namespace {

using array::Element;
using array::WrongType;
using array::ready::Operation;
using array::ready::Strided;

using schedule::Pin;

static_assert(static_cast<int>(Operation::Matmul) == CYOFFLOAD_OP_MATMUL);
static_assert(static_cast<int>(Pin::Kind::Off) == CYOFFLOAD_PIN_OFF);

Element element_of(const cyoffload_operand& operand) {
  const size_t size = operand.itemsize;
  const auto sized = [size](Element smallest) {
    return static_cast<Element>(static_cast<int>(smallest) + std::countr_zero(size));
  };
  const bool is_plain_char = operand.group == 'H';
  if (is_plain_char) return std::is_signed_v<char> ? Element::I8 : Element::U8;
  if (operand.group == 'I' && size <= 8) return sized(Element::I8);
  if (operand.group == 'U' && size <= 8) return sized(Element::U8);
  if (operand.group == 'R' && size <= 8) return size == 4 ? Element::F32 : Element::F64;
  if (operand.group == 'C' && size <= 16) return size == 8 ? Element::C64 : Element::C128;
  throw WrongType("the items must be integers, floats or doubles");
}

Strided view_of(const cyoffload_operand& operand) {
  if (operand.group == 0) throw WrongType("a view is None");
  if (operand.indirect) throw WrongType("a view is indirect");
  const auto rank = static_cast<size_t>(operand.rank);
  return {operand.data, {operand.shape, rank}, {operand.strides, rank}, element_of(operand)};
}

std::string in_operation(Operation operation, const std::exception& error) {
  return fmt::format("cyoffload.{}: {}", name_of(operation), error.what());
}

}  // namespace

void operate(array::ready::Operations& operations, void* address) {
  auto& request = *static_cast<cyoffload_request*>(address);
  if (request.operation > CYOFFLOAD_OP_MATMUL)
    throw std::runtime_error(launch::for_newer_runtime("it asks for an unknown operation"));
  const auto operation = static_cast<Operation>(request.operation);
  try {
    Strided views[3];
    const size_t count = operand_count(operation);
    for (size_t k = 0; k < count; ++k) views[k] = view_of(*request.operands[k]);
    if (!reduces(operation) && request.operands[0]->readonly)
      throw std::invalid_argument("the output is read-only");
    request.number =
        operations.run(operation, {views, count}, request.number, {request.threads, request.team});
  } catch (const schedule::NoSuchDevice&) {
    throw;
  } catch (const WrongType& error) {
    throw WrongType(in_operation(operation, error));
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(in_operation(operation, error));
  }
}

int exchange_pin(int code) {
  const Pin pin{static_cast<Pin::Kind>(code % CYOFFLOAD_PIN_KINDS), code / CYOFFLOAD_PIN_KINDS - 1};
  if (code < 0 || pin.kind > Pin::Kind::Off || (pin.index >= 0 && !pin.needs_driver())) {
    throw schedule::NoSuchDevice(fmt::format(
        "{} is not a pin; the choices are AUTO, CPU, OPENCL, CUDA, OFF and what pin() returned",
        code));
  }
  runtime().check_pin(pin);
  const Pin previous = runtime().watch.exchange_pin(pin);
  return static_cast<int>(previous.kind) + (previous.index + 1) * CYOFFLOAD_PIN_KINDS;
}

}  // namespace cyoffload::api
