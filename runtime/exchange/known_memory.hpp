// Which storages stand for which shared device memory. One thread at a time may use it.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "launch/storage.hpp"

namespace cyoffload::exchange {

class KnownMemory {
 public:
  struct Part {
    std::shared_ptr<launch::Storage> storage;
    uintptr_t base;        // Of the storage's byte 0.
    uintptr_t begin, end;  // What is sure to stay alive with it.
    bool joins = false;    // It was made to hold others.
  };

  // The storage is not kept alive.
  void add(const Part& part);
  // A part that holds all of these bytes, if the last one to begin before them does.
  Part holding(uintptr_t begin, uintptr_t end);
  // Whether any two parts have ever overlapped.
  bool has_overlaps() const { return has_overlaps_; }
  // In order of their first bytes.
  std::vector<Part> alive() const;

 private:
  struct Entry {
    std::weak_ptr<launch::Storage> storage;
    uintptr_t base, end;
    bool joins;
  };
  using Entries = std::multimap<uintptr_t, Entry>;  // By their first byte.

  static Part part_of(const Entries::value_type& entry);
  // The last live one that begins before this address, or the end.
  Entries::iterator last_before(uintptr_t address);

  Entries entries_;
  size_t tidy_at_ = 0;
  bool has_overlaps_ = false;
};

// Of parts in order, the run that overlaps the one with this storage, directly or through others.
std::span<const KnownMemory::Part> overlapping(std::span<const KnownMemory::Part> parts,
                                               const launch::Storage& storage);

}  // namespace cyoffload::exchange
