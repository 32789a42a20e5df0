// Host memory that costs nothing until it is touched.
#pragma once

#include <cstdint>

namespace cyoffload::memory {

class Pages {
 public:
  Pages() = default;
  // Aligned to 64 bytes, with a spare byte so that no two touch. Throws std::bad_alloc.
  Pages(int64_t bytes, bool zeroed);
  Pages(Pages&& other) noexcept;
  Pages& operator=(Pages&& other) noexcept;
  ~Pages();

  char* data() const { return data_; }
  int64_t bytes() const { return bytes_; }

  // Whether it is a mapping that nothing has touched, and so is all zeros and free to keep.
  bool pristine() const { return pristine_; }
  void touch() { pristine_ = false; }

 private:
  char* data_ = nullptr;
  int64_t bytes_ = 0;
  bool pristine_ = false;
};

}  // namespace cyoffload::memory
