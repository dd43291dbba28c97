#include "driver/base/subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "driver/base/status.h"
#include "driver/base/unique_fd.h"

namespace dra_cpu {
namespace {

struct Pipe {
  UniqueFd read_end;
  UniqueFd write_end;
};

absl::StatusOr<Pipe> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot make a pipe");
  return Pipe{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

std::vector<std::string> EnvironmentWith(const std::map<std::string, std::string>& own) {
  std::vector<std::string> entries;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    const std::string entry = *inherited;
    if (!own.contains(entry.substr(0, entry.find('=')))) entries.push_back(entry);
  }
  for (const auto& [name, value] : own) entries.push_back(absl::StrFormat("%s=%s", name, value));
  return entries;
}

std::vector<char*> NullTerminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
  return pointers;
}

// Unlike a pipe, it takes any amount before anybody reads.
absl::StatusOr<UniqueFd> FileHolding(const std::string& text) {
  UniqueFd file(memfd_create("input", MFD_CLOEXEC));
  if (file.get() < 0 || pwrite(file.get(), text.data(), text.size(), 0) != std::ssize(text))
    return absl::ErrnoToStatus(errno, "cannot store its input");
  return file;
}

absl::StatusOr<pid_t> Spawn(const Subprocess& subprocess, UniqueFd output, UniqueFd errors) {
  ASSIGN_OR_RETURN(const UniqueFd input, FileHolding(subprocess.input));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  if (subprocess.on_error_text)
    posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
  if (!subprocess.shares_input)
    posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);

  // The signals that we block or ignore are not its business.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> words = subprocess.words;
  std::vector<std::string> environment = EnvironmentWith(subprocess.environment);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, words.front().c_str(), &actions, &attributes,
                                 NullTerminated(words).data(), NullTerminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return pid;
  return absl::FailedPreconditionError("cannot run it: " + std::generic_category().message(error));
}

// What poll() has found in a pipe. One that has ended is polled no more.
std::string TakeFrom(pollfd& pipe) {
  if (pipe.revents == 0) return "";
  std::array<char, 65536> buffer;
  const ssize_t size = read(pipe.fd, buffer.data(), buffer.size());
  if (size == 0) pipe.fd = -1;
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

// Reads until it exits. A helper that it leaves running may keep the pipes open for longer.
absl::StatusOr<Exit> Collect(const Subprocess& subprocess, pid_t pid, std::array<pollfd, 2> pipes,
                             const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + subprocess.timeout;
  std::string output;
  int wait_status = -1;
  bool exited = false;
  while (output.size() <= subprocess.max_output_bytes &&
         std::chrono::steady_clock::now() < deadline && !stop.stop_requested()) {
    exited = exited || waitpid(pid, &wait_status, WNOHANG) != 0;
    if (poll(pipes.data(), pipes.size(), exited ? 0 : 10) > 0) {
      output += TakeFrom(pipes[0]);
      if (const std::string text = TakeFrom(pipes[1]); !text.empty())
        subprocess.on_error_text(text);
    } else if (exited) {
      if (!WIFEXITED(wait_status)) return Invalid("it was killed");
      return Exit{WEXITSTATUS(wait_status), std::move(output)};
    }
  }
  if (!exited) {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
  if (output.size() > subprocess.max_output_bytes)
    return Invalid("it printed over %d bytes", subprocess.max_output_bytes);
  return absl::DeadlineExceededError("it did not finish in time");
}

}  // namespace

absl::StatusOr<Exit> RunToExit(const Subprocess& subprocess, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(Pipe output, MakePipe());
  ASSIGN_OR_RETURN(Pipe errors, MakePipe());
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn(subprocess, std::move(output.write_end), std::move(errors.write_end)));
  return Collect(subprocess, pid,
                 {pollfd{.fd = output.read_end.get(), .events = POLLIN},
                  pollfd{.fd = errors.read_end.get(), .events = POLLIN}},
                 stop);
}

absl::StatusOr<std::string> OutputOf(const Subprocess& subprocess, const std::stop_token& stop) {
  absl::StatusOr<Exit> exit = RunToExit(subprocess, stop);
  if (absl::IsDeadlineExceeded(exit.status())) return Invalid("%s", exit.status().message());
  RETURN_IF_ERROR(exit.status());
  if (exit->status != 0) return Invalid("it exited with status %d", exit->status);
  return std::move(exit->output);
}

}  // namespace dra_cpu
