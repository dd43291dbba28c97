#include "driver/daemon/run.h"

#include <spdlog/spdlog.h>

#include <chrono>

#include "driver/api/connect.h"
#include "driver/base/backoff.h"
#include "driver/base/status.h"
#include "driver/daemon/probes.h"
#include "driver/daemon/report_server.h"
#include "driver/daemon/resident_memory.h"
#include "driver/kubelet/cpu_manager.h"
#include "driver/slices/pool.h"
#include "driver/state/daemon_lock.h"

namespace dra_cpu::daemon {
namespace {

using namespace std::chrono_literals;

absl::Status CheckKubelet(const Settings& settings) {
  absl::Status status = kubelet::CheckCpuManagerPolicy(settings.paths.cpu_manager_state());
  if (absl::IsFailedPrecondition(status) && settings.config.pinning == Pinning::kNri) return status;
  if (!status.ok()) spdlog::warn("checking the kubelet's CPU manager: {}", Message(status));
  return absl::OkStatus();
}

// Containers can only mount what is on the host, and the image is not.
absl::Status InstallLauncher(Disk& disk, const std::filesystem::path& from, const Paths& paths) {
  constexpr size_t kMaxBytes = size_t{16} << 20;
  ASSIGN_OR_RETURN(
      const std::string program,
      Within("dra-cpu-exec must be installed beside dra-cpu", ReadFile(from, kMaxBytes)));
  if (ReadFile(paths.launcher(), kMaxBytes).value_or("") == program) return absl::OkStatus();
  return disk.Replace(paths.launcher(), program, 0755);
}

// Repeats `attempt` for as long as it fails and `may_pass` says that this is temporary, showing the
// error in the log and on /readyz. Returns Cancelled on a stop.
template <typename Attempt>
auto Await(std::string_view goal, const Attempt& attempt, bool (*may_pass)(const absl::Status&),
           Backoff backoff, Probes& probes, const std::stop_token& stop) -> decltype(attempt()) {
  absl::Status last;
  while (true) {
    auto result = attempt();
    if (result.ok() || !may_pass(result.status())) return result;
    if (std::exchange(last, result.status()) != result.status()) {
      const std::string reason = absl::StrFormat("waiting to %s: %s", goal, last.message());
      spdlog::warn("{}", reason);
      probes.SetWaiting(reason);
    }
    if (!SleepFor(backoff.Next(), stop)) return absl::CancelledError();
  }
}

absl::Status Serve(const RunOptions& options, api::Client& client, Metrics& metrics, Probes& probes,
                   const std::stop_token& stop) {
  const Settings& settings = options.settings;
  const Paths& paths = settings.paths;
  ASSIGN_OR_RETURN(const UniqueFd lock,
                   Await(
                       "start", [&] { return state::TryLock(paths.lock()); }, absl::IsAlreadyExists,
                       Backoff(50ms, 200ms), probes, stop));
  ASSIGN_OR_RETURN(const Machine machine,
                   ReadMachine(paths.host_root, settings.config.memory_nodes));
  Disk disk;
  RETURN_IF_ERROR(InstallLauncher(disk, options.launcher, paths));

  // Until it is known which of the other driver's grants are live, touching nothing is safest.
  ASSIGN_OR_RETURN(
      const claims::Adoption adoption,
      Await(
          "adopt dra-driver-cpu's claims",
          [&] { return claims::FindAdoptable(client, paths, machine, settings.node_name); },
          [](const absl::Status&) { return true; }, Backoff(200ms, 10s), probes, stop));

  Daemon daemon(settings, client, disk, metrics);
  RETURN_IF_ERROR(daemon.Start(machine, adoption));
  const auto reports = ServeReport(paths.report_socket(), [&] { return daemon.Describe(); });
  if (reports.ok()) {
    probes.SetDaemon(daemon);
    if (SleepFor(5s, stop)) ShedStartupMemory();
    while (SleepFor(24h, stop)) continue;
    spdlog::info("stopping; containers keep their CPUs");
    probes.SetWaiting("stopping");
  }
  client.Shutdown();
  return reports.status();
}

}  // namespace

absl::Status Run(const RunOptions& options, const std::stop_token& stop) {
  RETURN_IF_ERROR(slices::CheckNodeName(options.settings.node_name));
  RETURN_IF_ERROR(CheckKubelet(options.settings));
  Metrics metrics;
  ASSIGN_OR_RETURN(const api::Connection connection,
                   api::Connect({.kubeconfig = options.kubeconfig,
                                 .observe = [&](int status) { metrics.ApiAnswered(status); }}));
  const std::stop_callback interrupt(stop, [&] { connection.client->Shutdown(); });
  Probes probes(metrics);
  ASSIGN_OR_RETURN(const auto server, HttpServer::OnAddress(options.bind_address, probes.pages()));
  const absl::Status status = Serve(options, *connection.client, metrics, probes, stop);
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

}  // namespace dra_cpu::daemon
