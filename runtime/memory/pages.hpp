// Host memory that costs nothing until it is touched.
#pragma once

#include <cstdint>
#include <memory>

namespace cyoffload::memory {

class Pages {
 public:
  // Aligned to 64 bytes. Throws std::bad_alloc.
  Pages(int64_t bytes, bool zeroed);

  char* data() const;
  int64_t bytes() const { return bytes_; }
  bool mapped() const { return block_.get_deleter().mapped > 0; }

  // Whether it is a mapping that nothing has touched, and so is all zeros and free to keep.
  bool pristine() const { return pristine_; }
  void touch() { pristine_ = false; }

 private:
  struct Release {
    int64_t mapped;  // 0 for a block of the heap.
    void operator()(void* block) const;
  };

  std::unique_ptr<void, Release> block_{nullptr, {0}};
  int64_t bytes_;
  bool pristine_ = false;
};

}  // namespace cyoffload::memory
