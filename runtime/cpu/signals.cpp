#include "cpu/signals.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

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

const void* library_of(const void* symbol) {
  Dl_info library{};
  dladdr(symbol, &library);
  return library.dli_fbase;
}

// The interpreter's own handler only sets a flag, and nearly every process has no other.
bool may_jump(Handler handler) {
  static Handler harmless = nullptr;
  if (handler == harmless || handler == SIG_DFL || handler == SIG_IGN) return false;
  if (std::ranges::count(kRelays, handler) > 0) return false;
  const void* interpreter = library_of(dlsym(RTLD_DEFAULT, "PyErr_CheckSignals"));
  if (library_of(reinterpret_cast<void*>(handler)) != interpreter) return true;
  harmless = handler;
  return false;
}

void relay_to_main_thread(int signal) {
  struct sigaction action;
  sigaction(signal, nullptr, &action);
  if ((action.sa_flags & (SA_SIGINFO | SA_RESETHAND)) != 0 || !may_jump(action.sa_handler)) return;
  for (size_t index = 0; index < kMostHandlers; ++index) {
    if (handlers[index] != nullptr && handlers[index] != action.sa_handler) continue;
    handlers[index] = action.sa_handler;
    action.sa_handler = kRelays[index];
    sigaction(signal, &action, nullptr);
    return;
  }
}

}  // namespace

void keep_interrupts_for_main_thread(const sigset_t& had_blocked) {
  static thread_local const bool is_main = syscall(SYS_gettid) == getpid();
  if (!is_main) return;
  for (const int signal : kInterrupts) {
    // One that the program blocks may be meant for another thread.
    if (!sigismember(&had_blocked, signal)) relay_to_main_thread(signal);
  }
}

}  // namespace cyoffload::cpu
