
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "driver/base/status.h"
#include "driver/base/worker.h"
#include "driver/cli/commands.h"
#include "driver/daemon/logging.h"
#include "driver/daemon/run.h"

namespace dra_cpu::cli {
namespace {

absl::StatusOr<daemon::RunOptions> RunOptionsFrom(const Arguments& arguments) {
  ASSIGN_OR_RETURN(Config config, LoadConfig(arguments.config));
  config.tuning = arguments.tuning;
  std::error_code error;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
  daemon::RunOptions options{
      .settings = {.node_name = NodeName(arguments, config),
                   .pod_uid = OwnPodUid(),
                   .paths = arguments.paths,
                   .config = config,
                   .launcher = self.parent_path() / "dra-cpu-exec",
                   .reschedule = arguments.reschedule,
                   .per_pod_metrics = arguments.per_pod_metrics},
      .kubeconfig = arguments.kubeconfig.empty() ? config.kubeconfig : arguments.kubeconfig,
      .bind_address = arguments.bind_address,
      .release = arguments.release};
  // The kubelet and the runtime are handed paths under this one.
  std::filesystem::path& kubelet_root = options.settings.paths.kubelet_root;
  kubelet_root = std::filesystem::absolute(kubelet_root, error).lexically_normal();
  if (error) return Invalid("--kubelet-root-dir is not usable: %s", error.message());
  return options;
}

absl::Status RunUntilSignalled(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const daemon::RunOptions options, RunOptionsFrom(arguments));
  umask(022);  // Containers of any user read the files that they are given.

  // Blocked before any thread starts, these signals reach only the sigwait() below.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  absl::Status status;
  {
    const std::jthread daemon = StartThread("daemon", [&](const std::stop_token& stop) {
      status = daemon::Run(options, stop);
      kill(getpid(), SIGTERM);
    });
    int received = 0;
    sigwait(&signals, &received);
  }
  return status;
}

}  // namespace

absl::Status RunCommand(const Arguments& arguments, std::ostream& /*out*/) {
  daemon::StartLogging(arguments.json_logs ? daemon::LogFormat::kJson : daemon::LogFormat::kText,
                       arguments.verbosity);
  absl::Status status = RunUntilSignalled(arguments);
  if (!status.ok() && arguments.json_logs) spdlog::critical("{}", Message(status));
  return status;
}

}  // namespace dra_cpu::cli
