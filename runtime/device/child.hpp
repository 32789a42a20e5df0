#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace cyoffload::device {

struct Answer {
  std::string line;     // Without its end.
  std::string failure;  // If there is no line, what the child did instead, such as "hung".
};

// Runs a program until it has written a line to `descriptor`. It is spawned, not forked, so no
// other library's fork handlers run. Throws std::system_error if it cannot be started, or if this
// process begins to exit.
Answer ask_child(const std::vector<std::string>& command, int descriptor,
                 std::chrono::milliseconds timeout);

}  // namespace cyoffload::device
