#include "driver/api/exec_plugin.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "absl/time/clock.h"
#include "cdi/unique_fd.h"
#include "driver/base/status.h"

namespace dra_cpu::api {
namespace {

constexpr size_t kMaxPluginOutput = size_t{1} << 20;
constexpr absl::Duration kPluginTimeout = absl::Minutes(5);  // Time for a login in a browser.

std::vector<std::string> PluginEnvironment(const ExecPlugin& plugin, bool interactive) {
  Json spec = {{"interactive", interactive}};
  if (!plugin.cluster.is_null()) spec["cluster"] = plugin.cluster;
  std::map<std::string, std::string> own = plugin.environment;
  own["KUBERNETES_EXEC_INFO"] =
      Dump({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});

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

absl::StatusOr<pid_t> Spawn(const ExecPlugin& plugin, int output_fd) {
  const bool interactive = plugin.interactive_mode != "Never" && isatty(STDIN_FILENO) == 1;
  if (plugin.interactive_mode == "Always" && !interactive) {
    return Invalid("it needs a terminal (interactiveMode: Always); run the command in one");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
  if (!interactive)
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  // The signals that we block or ignore are not the plugin's business.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<std::string> words = plugin.arguments;
  words.insert(words.begin(), plugin.command);
  std::vector<std::string> environment = PluginEnvironment(plugin, interactive);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, plugin.command.c_str(), &actions, &attributes,
                                 NullTerminated(words).data(), NullTerminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return pid;
  return Invalid(
      "cannot run it: %s; %s", std::generic_category().message(error),
      plugin.install_hint.empty() ? "install it, or correct the kubeconfig" : plugin.install_hint);
}

// Reads until the plugin exits. A helper that it leaves running may keep the pipe open for longer.
absl::StatusOr<std::string> CollectOutput(pid_t pid, int pipe_fd, const std::stop_token& stop) {
  const absl::Time deadline = absl::Now() + kPluginTimeout;
  std::string output;
  std::array<char, 4096> buffer{};
  pollfd pipe = {.fd = pipe_fd, .events = POLLIN};
  int wait_status = -1;
  bool exited = false;
  while (output.size() <= kMaxPluginOutput && absl::Now() < deadline && !stop.stop_requested()) {
    exited = exited || waitpid(pid, &wait_status, WNOHANG) != 0;
    if (poll(&pipe, 1, exited ? 0 : 10) > 0) {
      const ssize_t size = read(pipe.fd, buffer.data(), buffer.size());
      if (size > 0) output.append(buffer.data(), size);
      if (size == 0) pipe.fd = -1;
    } else if (exited) {
      if (wait_status == 0) return output;
      if (!WIFEXITED(wait_status)) return Invalid("it was killed");
      return Invalid("it exited with status %d; log in again", WEXITSTATUS(wait_status));
    }
  }
  if (!exited) {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
  if (output.size() > kMaxPluginOutput)
    return Invalid("it printed over %d bytes", kMaxPluginOutput);
  return Invalid("it did not finish in time");
}

absl::StatusOr<ExecCredential> ParseCredential(const std::string& output,
                                               const std::string& api_version) {
  // The parser's own error would quote the secret.
  const Json reply = ParseJson(output).value_or(Json());
  if (TextAt(reply, "kind") != "ExecCredential" || TextAt(reply, "apiVersion") != api_version) {
    return Invalid("it did not print a JSON ExecCredential of %s", api_version);
  }
  const Json& status = At(reply, "status");
  ExecCredential credential = {.token = TextAt(status, "token"),
                               .certificate = TextAt(status, "clientCertificateData"),
                               .key = TextAt(status, "clientKeyData")};
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.token.empty() && credential.key.empty())) {
    return Invalid("it gave neither a token nor a certificate with its key");
  }
  const std::string expiry = TextAt(status, "expirationTimestamp");
  if (!expiry.empty() &&
      !absl::ParseTime(absl::RFC3339_full, expiry, &credential.expiry, nullptr)) {
    return Invalid("its expirationTimestamp \"%.80s\" is not in RFC 3339 form", expiry);
  }
  return credential;
}

absl::StatusOr<ExecCredential> RunAndParse(const ExecPlugin& plugin, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot make a pipe");
  const UniqueFd read_end(ends[0]);
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(plugin, UniqueFd(ends[1]).get()));
  ASSIGN_OR_RETURN(const std::string output, CollectOutput(pid, read_end.get(), stop));
  return ParseCredential(output, plugin.api_version);
}

}  // namespace

absl::StatusOr<ExecCredential> RunExecPlugin(const ExecPlugin& plugin,
                                             const std::stop_token& stop) {
  return Within("credential plugin " + plugin.command, RunAndParse(plugin, stop));
}

}  // namespace dra_cpu::api
