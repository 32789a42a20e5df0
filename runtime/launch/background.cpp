#include "launch/background.hpp"

#include <unistd.h>

#include <chrono>
#include <limits>
#include <system_error>
#include <thread>

#include "cpu/processors.hpp"
#include "cpu/signals.hpp"

namespace cyoffload::launch {

Background::~Background() { wait(std::numeric_limits<double>::infinity()); }

void Background::offer(std::function<void()> job) {
  const int self = getpid();
  if (working_in_.exchange(self) == self) return;
  const cpu::BlockedSignals blocked(cpu::BlockedSignals::All);
  try {
    std::thread([this, job = std::move(job)]() mutable {
      try {
        const cpu::Unbound unbound;
        pool_.make_room(true);
        job();
      } catch (const std::exception&) {
      }
      pool_.make_room(false);
      job = nullptr;  // What it holds must not outlive the runtime.
      working_in_ = 0;
    }).detach();
  } catch (const std::system_error&) {
    working_in_ = 0;
  }
}

bool Background::working() const {
  const int process = working_in_;
  return process != 0 && process == getpid();
}

// Polls, because a condition variable does not survive `fork`.
void Background::wait(double at_most_seconds, const std::function<bool()>& enough) const {
  using namespace std::chrono;
  const auto start = steady_clock::now();
  while (working() && duration<double>(steady_clock::now() - start).count() < at_most_seconds) {
    if (enough && enough()) return;
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace cyoffload::launch
