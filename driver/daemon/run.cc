#include "driver/daemon/run.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <future>

#include "absl/cleanup/cleanup.h"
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
  const std::string installed = ReadFile(paths.launcher(), kMaxBytes).value_or("");
  if (installed == program) return absl::OkStatus();
  absl::Status status = disk.Replace(paths.launcher(), program, 0755);
  if (status.ok() || installed.empty()) return status;
  // An upgrade on a full disk must not keep containers from being pinned.
  spdlog::warn("keeping the old dra-cpu-exec until the next start: {}", Message(status));
  return absl::OkStatus();
}

// Starts to read the machine on another thread, since setting up TLS takes about as long.
class MachineReader {
 public:
  explicit MachineReader(const Settings& settings)
      : settings_(settings),
        fingerprint_(HotplugFingerprint(settings.paths.host_root)),
        early_(std::async([this] { return Read(); })) {}

  // Call it once. It reads again if CPUs or memory have come or gone meanwhile.
  absl::StatusOr<Machine> Finish() {
    absl::StatusOr<Machine> machine = early_.get();
    if (HotplugFingerprint(settings_.paths.host_root) != fingerprint_) return Read();
    return machine;
  }

 private:
  absl::StatusOr<Machine> Read() const {
    return ReadMachine(settings_.paths.host_root, settings_.config.memory_nodes);
  }

  const Settings& settings_;
  const std::string fingerprint_;
  std::future<absl::StatusOr<Machine>> early_;
};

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

absl::Status Serve(const RunOptions& options, MachineReader& reader, api::Client& client,
                   Metrics& metrics, Probes& probes, const std::stop_token& stop) {
  const Settings& settings = options.settings;
  const Paths& paths = settings.paths;
  ASSIGN_OR_RETURN(const UniqueFd lock,
                   Await(
                       "start", [&] { return state::TryLock(paths.lock()); }, absl::IsAlreadyExists,
                       Backoff(50ms, 200ms), probes, stop));
  ASSIGN_OR_RETURN(const Machine machine, reader.Finish());

  // Until it is known which of the other driver's grants are live, touching nothing is safest.
  ASSIGN_OR_RETURN(
      const claims::Adoption adoption,
      Await(
          "adopt dra-driver-cpu's claims",
          [&] { return claims::FindAdoptable(client, paths, machine, settings.node_name); },
          [](const absl::Status&) { return true; }, Backoff(200ms, 10s), probes, stop));

  Disk disk;
  Daemon daemon(settings, client, disk, metrics);
  const absl::Cleanup end_calls = [&] { client.Shutdown(); };  // Before the daemon waits for them.
  RETURN_IF_ERROR(daemon.Open(machine, adoption));
  RETURN_IF_ERROR(InstallLauncher(disk, options.launcher, paths));
  RETURN_IF_ERROR(daemon.Serve());
  ASSIGN_OR_RETURN(const auto reports,
                   ServeReport(paths.report_socket(), [&] { return daemon.Describe(); }));
  probes.SetDaemon(daemon);
  if (SleepFor(5s, stop)) ShedStartupMemory();
  while (SleepFor(24h, stop)) continue;
  spdlog::info("stopping; containers keep their CPUs");
  probes.SetWaiting("stopping");
  return absl::OkStatus();
}

}  // namespace

absl::Status Run(const RunOptions& options, const std::stop_token& stop) {
  RETURN_IF_ERROR(slices::CheckNodeName(options.settings.node_name));
  RETURN_IF_ERROR(CheckKubelet(options.settings));
  MachineReader reader(options.settings);
  Metrics metrics;
  ASSIGN_OR_RETURN(const api::Connection connection,
                   api::Connect({.kubeconfig = options.kubeconfig,
                                 .observe = [&](int status) { metrics.ApiAnswered(status); }}));
  const std::stop_callback interrupt(stop, [&] { connection.client->Shutdown(); });
  Probes probes(metrics);
  ASSIGN_OR_RETURN(const auto server, HttpServer::OnAddress(options.bind_address, probes.pages()));
  const absl::Status status = Serve(options, reader, *connection.client, metrics, probes, stop);
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

}  // namespace dra_cpu::daemon
