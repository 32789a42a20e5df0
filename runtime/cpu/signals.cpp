#include "cpu/signals.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <span>

namespace cyoffload::cpu {
namespace {

using Handler = void (*)(int);

// Each relay stands for one handler for good, since other code may save it and put it back later.
constexpr size_t kMostHandlers = 4;
std::array<std::atomic<Handler>, kMostHandlers> handlers;

template <size_t kIndex>
void relay(int signal) {
  const pid_t process = getpid();
  if (syscall(SYS_gettid) == process) return handlers[kIndex].load()(signal);
  const int error = errno;
  syscall(SYS_tgkill, process, process, signal);
  errno = error;
}

constexpr std::array<Handler, kMostHandlers> kRelays = {relay<0>, relay<1>, relay<2>, relay<3>};

struct Segment {
  uintptr_t begin = 0, bytes = 0;

  bool holds(uintptr_t address) const { return address - begin < bytes; }
};

Segment segment_around(const void* symbol) {
  Segment found{reinterpret_cast<uintptr_t>(symbol)};
  const auto search = [](dl_phdr_info* library, size_t /*size*/, void* result) {
    auto& wanted = *static_cast<Segment*>(result);
    for (const auto& header : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      const Segment segment{library->dlpi_addr + header.p_vaddr, header.p_memsz};
      if (header.p_type != PT_LOAD || !segment.holds(wanted.begin)) continue;
      wanted = segment;
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(search, &found);
  return found;
}

// Found at once, since a jump out of the search would leave the dynamic loader's lock held.
const Segment interpreter = segment_around(dlsym(RTLD_DEFAULT, "PyErr_CheckSignals"));

// The interpreter's own handler only sets a flag, and nearly every process has no other.
bool may_jump(Handler handler) {
  return handler != SIG_DFL && handler != SIG_IGN && std::ranges::count(kRelays, handler) == 0 &&
         !interpreter.holds(reinterpret_cast<uintptr_t>(handler));
}

void relay_to_main_thread(int signal) {
  struct sigaction action;
  sigaction(signal, nullptr, &action);
  if ((action.sa_flags & (SA_SIGINFO | SA_RESETHAND)) != 0 || !may_jump(action.sa_handler)) return;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  if (sigismember(&blocked, signal)) return;  // It may be meant for another thread.
  for (size_t index = 0; index < kMostHandlers; ++index) {
    if (handlers[index] != nullptr && handlers[index] != action.sa_handler) continue;
    handlers[index] = action.sa_handler;
    action.sa_handler = kRelays[index];
    sigaction(signal, &action, nullptr);
    return;
  }
}

}  // namespace

void keep_interrupts_for_main_thread() {
  static thread_local const bool is_main = syscall(SYS_gettid) == getpid();
  if (!is_main) return;
  for (const int signal : kInterrupts) relay_to_main_thread(signal);
}

}  // namespace cyoffload::cpu
