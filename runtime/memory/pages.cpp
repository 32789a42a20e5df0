#include "memory/pages.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace cyoffload::memory {
namespace {

constexpr int64_t kAlignment = 64;
constexpr int64_t kSmallestMapped = 4 << 20;

}  // namespace

Pages::Pages(int64_t bytes, bool zeroed) : bytes_(bytes) {
  if (bytes < 0 || bytes > int64_t{1} << 56) throw std::bad_alloc();
  const int64_t size = bytes + kAlignment;
  if (bytes < kSmallestMapped) {
    block_ = {zeroed ? std::calloc(size, 1) : std::malloc(size), Release{0}};
    if (!block_) throw std::bad_alloc();
    return;
  }
  void* const mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  // Faulting in small pages takes longer than a transfer.
  madvise(mapping, size, MADV_HUGEPAGE);
  block_ = {mapping, Release{size}};
  pristine_ = true;
}

char* Pages::data() const {
  char* const block = static_cast<char*>(block_.get());
  return block + -reinterpret_cast<uintptr_t>(block) % kAlignment;
}

void Pages::Release::operator()(void* block) const {
  if (mapped > 0) {
    munmap(block, mapped);
  } else {
    std::free(block);
  }
}

}  // namespace cyoffload::memory
