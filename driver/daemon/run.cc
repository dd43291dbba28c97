#include "driver/daemon/run.h"

#include <spdlog/spdlog.h>

#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "driver/api/connect.h"
#include "driver/base/backoff.h"
#include "driver/base/status.h"
#include "driver/daemon/release.h"
#include "driver/daemon/standby.h"
#include "driver/ledger/daemon_lock.h"
#include "driver/publish/pod_resources.h"
#include "driver/publish/probes.h"
#include "driver/publish/slices/pool.h"
#include "driver/runtime/cpu_manager.h"

namespace dra_cpu::daemon {
namespace {

using namespace std::chrono_literals;

// Touches no container for as long as the kubelet pins them itself. Once that is known, only a
// clear sign ends it.
absl::Status StandByKubelet(const Settings& settings, const Dependencies& given, bool known_static,
                            publish::Probes& probes, const std::stop_token& stop) {
  const absl::Status policy = runtime::CheckCpuManagerPolicy(settings.paths);
  if (policy.ok()) return absl::OkStatus();
  if (settings.config.pinning == Pinning::kOff ||
      !(known_static || absl::IsFailedPrecondition(policy))) {
    spdlog::warn("checking the kubelet's CPU manager: {}", Message(policy));
    return absl::OkStatus();
  }
  spdlog::info("standing by: {}", Message(policy));
  if (const absl::Status handed = HandOverToKubelet(settings, given.disk, *given.pods.Await(stop));
      !handed.ok()) {
    spdlog::error("handing over to the kubelet: {}", Message(handed));
  }
  given.feed.Set(std::make_shared<const status::NodeStatus>());
  probes.SetStandingBy();
  while (given.clock.Sleep(1s, stop)) {
    if (!runtime::CheckCpuManagerPolicy(settings.paths).ok()) continue;
    spdlog::info("the kubelet no longer pins containers; taking over");
    given.feed.Reset();
    return absl::OkStatus();
  }
  return absl::CancelledError();
}

// Pods are pinned without it, so a failure is no reason to stop.
std::unique_ptr<publish::PodResourcesServer> ServePodResources(const Settings& settings,
                                                               const status::Feed& feed) {
  if (settings.config.pinning == Pinning::kOff) return nullptr;
  auto server = publish::PodResourcesServer::Start(settings.paths, feed);
  if (server.ok()) return *std::move(server);
  spdlog::error("cannot serve PodResources: {}", Message(server.status()));
  return nullptr;
}

// Logs why the daemon is not serving yet, once for each reason, and shows it on /readyz.
void ShowWait(std::string_view goal, const absl::Status& why, absl::Status& last,
              publish::Probes& probes) {
  const std::string reason = absl::StrFormat("waiting to %s: %s", goal, why.message());
  if (std::exchange(last, why) != why) spdlog::warn("{}", reason);
  probes.SetWaiting(reason);
}

// The lock is tried often: from the old daemon's end until it is taken, nobody pins containers.
// Readiness is what has the old one stopped, so it is withdrawn whenever the new one would have to
// put off registering with NRI, and claims would wait.
absl::StatusOr<UniqueFd> AwaitLock(const Settings& settings, const Dependencies& given,
                                   publish::Probes& probes, const std::stop_token& stop) {
  cri::Client runtime(settings.paths.cri_socket, settings.pod_uid);
  absl::Status fit = absl::UnknownError("");  // Once OK, it is not checked again.
  absl::Status last = fit;
  Time next_check;
  do {
    absl::StatusOr<UniqueFd> lock = ledger::TryLock(settings.paths.lock());
    if (!absl::IsAlreadyExists(lock.status())) return lock;
    if (given.clock.Now() < next_check) continue;
    if (!fit.ok()) fit = CheckTakeover(settings, given.client);
    if (absl::IsInvalidArgument(fit)) return fit;
    const bool registers = fit.ok() && settings.config.pinning == Pinning::kNri;
    const absl::Status able = registers ? given.stall_guard.Check(runtime, stop) : fit;
    if (!able.ok()) {
      ShowWait("take over", able, last, probes);
    } else if (!std::exchange(last, able).ok()) {
      spdlog::info("standing by: {}", Message(lock.status()));
      probes.SetStandingBy();
    }
    next_check = given.clock.Now() + (fit.ok() ? 200ms : 2s);
  } while (given.clock.Sleep(20ms, stop));
  return absl::CancelledError();
}

// Until it is known which of the other driver's grants are live, touching nothing is safest.
absl::StatusOr<migrate::Adoption> AwaitAdoption(const Settings& settings, const Machine& machine,
                                                const Dependencies& given, publish::Probes& probes,
                                                const std::stop_token& stop) {
  absl::Status last;
  Backoff backoff(200ms, 10s);
  do {
    absl::StatusOr<migrate::Adoption> adoption =
        migrate::FindAdoptable(given.client, settings.paths, machine, settings.node_name);
    if (adoption.ok()) return adoption;
    ShowWait("adopt dra-driver-cpu's claims", adoption.status(), last, probes);
  } while (given.clock.Sleep(backoff.Next(), stop));
  return absl::CancelledError();
}

absl::Status Serve(const Settings& settings, const Dependencies& given, bool known_static,
                   publish::Probes& probes, const std::stop_token& stop) {
  const Paths& paths = settings.paths;
  ASSIGN_OR_RETURN(const UniqueFd lock, AwaitLock(settings, given, probes, stop));
  const auto pod_resources = ServePodResources(settings, given.feed);
  given.stall_guard.Pause();
  RETURN_IF_ERROR(StandByKubelet(settings, given, known_static, probes, stop));
  if (settings.config.pinning == Pinning::kOff) RETURN_IF_ERROR(EndAutoClaims(given.disk, paths));
  ASSIGN_OR_RETURN(const Machine machine,
                   ReadMachine(paths.host_root, settings.config.memory_nodes));
  ASSIGN_OR_RETURN(const migrate::Adoption adoption,
                   AwaitAdoption(settings, machine, given, probes, stop));

  Daemon daemon(settings, given);
  const absl::Cleanup end_calls = [&] { given.client.Shutdown(); };  // Before it waits for them.
  RETURN_IF_ERROR(daemon.Start(machine, adoption));
  ASSIGN_OR_RETURN(const auto reports, publish::ServeReport(
                                           paths.report_socket(), [&] { return daemon.Describe(); },
                                           [&] { return given.meter.ReadInDetail(); }));
  probes.SetServing();
  ledger::ListenForHotplug(ledger::OpenUevents(), [&] { daemon.ledger_sync().Wake(); }, stop);
  spdlog::info("stopping; containers keep their CPUs");
  probes.SetWaiting("stopping");
  return absl::OkStatus();
}

// Keeps the lock afterwards, so that a daemon which is to come back waits for this one to go.
absl::Status ReleaseAndIdle(const RunOptions& options, const std::stop_token& stop) {
  const publish::Metrics metrics;
  const Watchdog watchdog(kSystemClock);
  const status::Feed feed(watchdog);
  publish::Probes probes(feed, metrics, watchdog);
  ASSIGN_OR_RETURN(const auto server,
                   publish::HttpServer::OnAddress(options.bind_address, probes.pages()));
  absl::StatusOr<UniqueFd> lock;
  absl::Status last;
  for (Backoff backoff(200ms, 10s);;) {
    if (!lock.ok()) lock = ledger::TryLock(options.settings.paths.lock());
    const absl::StatusOr<enforce::Release> release =
        lock.ok() ? ReleaseEverything(options.settings) : lock.status();
    const absl::Status outcome = release.ok() ? release->error : release.status();
    if (outcome.ok()) break;
    ShowWait("release the node", outcome, last, probes);
    if (!kSystemClock.Sleep(backoff.Next(), stop)) return absl::OkStatus();
  }
  spdlog::info("the node is released, and the chart can be uninstalled");
  probes.SetReleased();
  while (kSystemClock.Sleep(24h, stop)) continue;
  return absl::OkStatus();
}

// Ends at a stop of `run`, which it requests itself if the kubelet goes back to its static policy.
absl::Status RunOnce(const RunOptions& options, bool known_static, std::stop_source run) {
  const std::stop_token stop = run.get_token();
  usage::Meter meter(options.settings.paths, kSystemClock);
  publish::Metrics metrics(&meter, options.settings.per_pod_metrics);
  ASSIGN_OR_RETURN(
      const api::Connection connection,
      api::Connect({.kubeconfig = options.kubeconfig,
                    .observe = std::bind_front(&publish::Metrics::ApiAnswered, &metrics)}));
  const std::stop_callback interrupt(stop, [&] { connection.client->Shutdown(); });
  Watchdog watchdog(kSystemClock);
  status::Feed feed(watchdog);
  publish::Probes probes(feed, metrics, watchdog);
  ASSIGN_OR_RETURN(const auto server,
                   publish::HttpServer::OnAddress(options.bind_address, probes.pages()));
  model::Board board;
  api::PodWatch pods(*connection.client, board, kSystemClock, options.settings.node_name);
  runtime::StallGuard stall_guard(*connection.client, pods, board, kSystemClock,
                                  options.settings.node_name);
  Disk disk;
  const absl::Status status =
      Serve(options.settings,
            {*connection.client, pods, stall_guard, board, feed, meter, metrics, disk, kSystemClock,
             watchdog, [&] { return runtime::FetchKubeletConfig(options.settings.node_name); },
             [&] { run.request_stop(); }},
            known_static, probes, stop);
  connection.client->Shutdown();  // Before the watches wait for their calls.
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

}  // namespace

absl::Status Run(const RunOptions& options, const std::stop_token& stop) {
  if (options.release) return ReleaseAndIdle(options, stop);
  RETURN_IF_ERROR(slices::CheckNodeName(options.settings.node_name));
  for (bool known_static = false;; known_static = true) {
    std::stop_source run;
    const std::stop_callback pass_on(stop, [&] { run.request_stop(); });
    RETURN_IF_ERROR(RunOnce(options, known_static, run));
    if (stop.stop_requested()) return absl::OkStatus();
  }
}

}  // namespace dra_cpu::daemon
