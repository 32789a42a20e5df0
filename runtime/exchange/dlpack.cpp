#include "exchange/dlpack.hpp"

#include <fmt/format.h>

#include <algorithm>

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#else
#include <dlpack.h>
#endif

namespace cyoffload::exchange {
namespace {

using device::Category;

// Debian and Ubuntu ship DLPack 0.6, which lacks these parts of 1.0.
struct Versioned {
  uint32_t major, minor;
  void* manager_ctx;
  void (*deleter)(Versioned* self);
  uint64_t flags;
  DLTensor dl_tensor;
};
constexpr uint64_t kReadOnly = 1, kCopied = 2;
constexpr uint8_t kBoolCode = 6;

constexpr int kMostAxes = 64;
constexpr std::pair<Category, uint8_t> kCodes[] = {{Category::Signed, kDLInt},
                                                   {Category::Unsigned, kDLUInt},
                                                   {Category::Float, kDLFloat},
                                                   {Category::Complex, kDLComplex},
                                                   {Category::Bool, kBoolCode}};

int64_t part_bytes(const device::ItemType& item) {
  return item.bytes / (item.category == Category::Complex ? 2 : 1);
}

// NumPy's `longdouble` is no IEEE type.
bool has_plain_size(const device::ItemType& item) {
  const int64_t part = part_bytes(item);
  return part == 8 || part == 4 || (part == 2 && item.category != Category::Complex) ||
         (part == 1 && item.category != Category::Complex && item.category != Category::Float);
}

template <class Managed>
struct Exported {
  Managed managed{};
  std::shared_ptr<launch::Storage> storage;
  array::Extents shape, strides;
};

template <class Managed>
Managed* make(Shares& shares, const array::View& view, int card, const device::ItemType& item) {
  const auto* code = std::ranges::find(kCodes, item.category, &std::pair<Category, uint8_t>::first);
  if (code == std::end(kCodes) || !has_plain_size(item))
    throw NotExchangeable("DLPack has no type for the Array's items");
  auto exported = std::make_unique<Exported<Managed>>(
      Exported<Managed>{{}, view.storage, view.layout.shape, view.layout.strides});
  for (int axis = 0; int64_t & stride : exported->strides) {
    if (view.layout.shape[axis++] > 1 && stride % item.bytes != 0)
      throw NotExchangeable("DLPack's strides are whole items, and the Array's are not");
    stride /= item.bytes;
  }
  // Consumers take it for granted, and a misaligned load ends the CUDA context.
  if (view.bytes() > 0 && array::alignment_of(view.layout, part_bytes(item)) < part_bytes(item))
    throw NotExchangeable("the Array's items are not aligned to their size");
  // Consumers ignore `byte_offset`.
  char* const data =
      view.bytes() == 0 ? nullptr : static_cast<char*>(shares.share(view)) + view.layout.offset;
  Managed& managed = exported->managed;
  managed.dl_tensor = {data,
                       {kDLCUDA, card},
                       view.layout.rank(),
                       {code->second, static_cast<uint8_t>(8 * item.bytes), 1},
                       exported->shape.data(),
                       exported->strides.data(),
                       0};
  managed.deleter = [](Managed* self) {
    delete static_cast<Exported<Managed>*>(self->manager_ctx);
  };
  managed.manager_ctx = exported.release();
  return &managed;
}

template <class Managed>
void call_deleter(void* pointer) {
  auto* const managed = static_cast<Managed*>(pointer);
  if (managed->deleter) managed->deleter(managed);
}

device::ItemType item_of(const DLDataType& type) {
  const auto* code = std::ranges::find(kCodes, type.code, &std::pair<Category, uint8_t>::second);
  if (code != std::end(kCodes) && type.lanes == 1 && type.bits % 8 == 0) {
    const device::ItemType item{code->first, type.bits / 8};
    if (has_plain_size(item)) return item;
  }
  throw NotExchangeable(
      fmt::format("NumPy has no dtype for DLPack's type code {} with {} x {} bits", type.code,
                  type.lanes, type.bits));
}

}  // namespace

Tensor to_tensor(Shares& shares, const array::View& view, int card, Traits traits, bool versioned) {
  if (!versioned) {
    if (!traits.writable)
      throw NotExchangeable("the Array is read-only, which DLPack cannot say before version 1.0");
    return {make<DLManagedTensor>(shares, view, card, traits.item), false};
  }
  auto* const managed = make<Versioned>(shares, view, card, traits.item);
  managed->major = 1;
  managed->flags = (traits.writable ? 0 : kReadOnly) | (traits.copied ? kCopied : 0);
  return {managed, true};
}

void release(Tensor tensor) {
  (tensor.versioned ? call_deleter<Versioned> : call_deleter<DLManagedTensor>)(tensor.managed);
}

Foreign from_tensor(Tensor tensor, Traits& traits) {
  Foreign foreign{.owner = {tensor.managed, [tensor](void*) { release(tensor); }}};
  const auto* versioned = tensor.versioned ? static_cast<Versioned*>(tensor.managed) : nullptr;
  if (versioned && versioned->major != 1)
    throw NotExchangeable(fmt::format("the tensor is of DLPack {}, not 1", versioned->major));
  const DLTensor& given =
      versioned ? versioned->dl_tensor : static_cast<DLManagedTensor*>(tensor.managed)->dl_tensor;
  if (given.ndim < 0 || given.ndim > kMostAxes)
    throw NotExchangeable(fmt::format("an Array has at most {} axes", kMostAxes));
  traits = {item_of(given.dtype), !versioned || !(versioned->flags & kReadOnly)};
  foreign.memory = static_cast<char*>(given.data) + given.byte_offset;
  foreign.layout = array::dense({given.shape, given.shape + given.ndim}, traits.item.bytes);
  for (int axis = 0; given.strides && axis < given.ndim; ++axis)
    foreign.layout.strides[axis] = given.strides[axis] * traits.item.bytes;
  return foreign;
}

}  // namespace cyoffload::exchange
