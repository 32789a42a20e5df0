// DLPack's tensors, in CUDA's memory. A tensor is a `DLManagedTensorVersioned` if it is
// `versioned`, and otherwise a `DLManagedTensor`. What DLPack cannot say throws NotExchangeable.
#pragma once

#include <stdexcept>

#include "device/signature.hpp"
#include "exchange/shares.hpp"

namespace cyoffload::exchange {

struct NotExchangeable : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

struct Tensor {
  void* managed = nullptr;
  bool versioned = false;
};

struct Traits {
  device::ItemType item;
  bool writable = true;
  bool copied = false;  // For the consumer alone.
};

// The view is on the card with that number, and becomes shared.
Tensor to_tensor(Shares& shares, const array::View& view, int card, Traits traits, bool versioned);
void release(Tensor tensor);

// Takes the tensor over, even if it throws. The result still lacks its `type`.
Foreign from_tensor(Tensor tensor, Traits& traits);

}  // namespace cyoffload::exchange
