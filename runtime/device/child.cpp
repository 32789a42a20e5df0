#include "device/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstring>
#include <optional>
#include <system_error>
#include <thread>

#include "device/descriptor.hpp"
#include "device/process.hpp"

namespace cyoffload::device {
namespace {

using Clock = std::chrono::steady_clock;

pid_t spawn(const std::vector<std::string>& command, int pipe, int descriptor) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, pipe, descriptor);
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  // In a group of its own, Ctrl-C does not reach it and look like a crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);

  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  pid_t child;
  const int error = posix_spawn(&child, words[0], &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error) throw std::system_error(error, std::generic_category(), command[0]);
  return child;
}

// What came before a line's end or the pipe's. Nothing if time ran out.
std::optional<std::string> read_line(int pipe, Clock::time_point deadline) {
  std::string text;
  while (!text.ends_with('\n')) {
    if (Clock::now() > deadline || shutting_down()) return std::nullopt;
    pollfd request{pipe, POLLIN, 0};
    if (poll(&request, 1, 20) <= 0) continue;
    char bytes[4096];
    const ssize_t count = read(pipe, bytes, sizeof bytes);
    if (count == 0) break;
    if (count > 0) text.append(bytes, count);
  }
  return text;
}

// A process that is stuck inside a driver cannot even be killed, so the wait is bounded.
int reap(pid_t child) {
  const auto deadline = Clock::now() + std::chrono::seconds(2);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0 && Clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return status;
}

}  // namespace

Answer ask_child(const std::vector<std::string>& command, int descriptor,
                 std::chrono::milliseconds timeout) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  Descriptor reader(ends[0]), writer(ends[1]);
  const pid_t child = spawn(command, writer.number(), descriptor);
  writer.close();

  const std::optional<std::string> text = read_line(reader.number(), Clock::now() + timeout);
  if (!text) kill(child, SIGKILL);
  const int status = reap(child);
  if (shutting_down()) throw std::system_error(ECANCELED, std::generic_category(), command[0]);
  if (!text) return {.failure = fmt::format("hung for {:g} s", timeout.count() / 1e3)};
  if (text->ends_with('\n')) return {.line = text->substr(0, text->size() - 1)};
  if (WIFSIGNALED(status)) {
    return {.failure = fmt::format("crashed ({})", strsignal(WTERMSIG(status)))};
  }
  return {.failure = fmt::format("exited with status {}", WEXITSTATUS(status))};
}

}  // namespace cyoffload::device
