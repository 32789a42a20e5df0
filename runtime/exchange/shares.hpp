// Device memory that Arrays share with other libraries. Any thread may call any function.
#pragma once

#include <deque>
#include <mutex>

#include "array/view.hpp"
#include "exchange/known_memory.hpp"
#include "launch/runtime.hpp"

namespace cyoffload::exchange {

// Another library's array.
struct Foreign {
  device::Backend backend = device::Backend::Cuda;
  void* memory = nullptr;    // CUDA's address, or a `cl_mem`. The layout's offset is from there.
  int64_t memory_bytes = 0;  // Of a `cl_mem`.
  void* stream = nullptr;    // What its owner queues work on.
  array::Layout layout;
  array::DType type;
  std::shared_ptr<void> owner;  // Keeps the memory alive.
};

class Shares {
 public:
  explicit Shares(launch::Runtime& runtime) : runtime_(runtime) {}

  // Our work on it follows what its stream holds now. Later it follows CUDA's default stream, since
  // any other may be destroyed, or the same OpenCL queue.
  array::View adopt(Foreign foreign);

  // The same items, in one storage with all the adopted arrays that overlap them. Code that is
  // given several of those then sees its own writes through each.
  array::View joined(const array::View& view);

  // The handle of the view's whole storage, which is current on its device and stays there.
  void* share(const array::View& view);
  // The same in the context of another library's OpenCL queue, to which the storage moves.
  void* share(const array::View& view, void* queue);

  // By DLPack's number for it, whatever pin is in force. Throws schedule::NoSuchDevice.
  launch::Member& card(int number);

  // The handle of the device's one queue.
  static void* stream_of(launch::Member& member);

 private:
  struct Guest {
    explicit Guest(std::unique_ptr<device::Device> twin);

    std::unique_ptr<device::Device> device;
    launch::Member member;
  };
  using Part = KnownMemory::Part;

  std::pair<launch::Member*, device::Stream> locate(device::Backend backend, void* memory,
                                                    void* stream);
  launch::Member& join(launch::Member& member, const device::Stream& stream);
  void* share(const array::View& view, launch::Member& member, device::Stream partner);
  Part cover(std::span<const Part> parts);

  launch::Runtime& runtime_;
  std::mutex mutex_;
  std::deque<Guest> guests_;  // Devices in other libraries' contexts. They are never closed.
  KnownMemory known_;  // The same memory gets the same storage, so that launches see the overlap.
};

}  // namespace cyoffload::exchange
