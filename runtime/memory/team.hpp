#pragma once

#include <functional>

namespace cyoffload::memory {

// The host threads that a launch may copy on.
struct Team {
  int size = 1;
  // Calls `body` once on each of up to `threads` threads, numbered from 0, and waits for them.
  // Unused when `size` is 1.
  std::function<void(int threads, const std::function<void(int thread)>& body)> run;
};

}  // namespace cyoffload::memory
