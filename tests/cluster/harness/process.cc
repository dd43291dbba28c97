#include "tests/cluster/harness/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace dra_cpu::e2e {
namespace {

int Reap(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0) {
    if (errno != EINTR) return -1;
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

Words operator+(Words front, const Words& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

std::string Output::Checked() const {
  if (ok()) return out;
  throw std::runtime_error(absl::StrFormat("%s\n%s with status %d:\n%s%s", command,
                                           status == 124 ? "timed out" : "failed", status, out,
                                           err));
}

Process::Process(const Words& command, const RunOptions& options)
    : command_(absl::StrJoin(command, " ")) {
  // timeout leads a process group, and passes a signal on to all of it.
  Words words =
      Words{"timeout", "--kill-after=5", std::to_string(options.timeout.count())} + command;
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  const auto in = testing::WriteText(streams_ / "in", options.input);
  const auto out = streams_ / "out";
  const auto err = streams_ / "err";
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, in.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  const int error = posix_spawnp(&pid_, argv[0], &files, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), command_);
}

Process::~Process() {
  if (pid_ == 0) return;
  kill(pid_, SIGTERM);
  Reap(pid_);
}

std::string Process::Printed() const {
  return testing::ReadText(streams_ / "out") + testing::ReadText(streams_ / "err");
}

Output Process::Wait() {
  if (pid_ == 0) throw std::logic_error("waited twice for " + command_);
  const int status = Reap(pid_);
  pid_ = 0;
  return {.command = command_,
          .status = status,
          .out = testing::ReadText(streams_ / "out"),
          .err = testing::ReadText(streams_ / "err")};
}

}  // namespace dra_cpu::e2e
