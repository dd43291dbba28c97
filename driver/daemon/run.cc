#include "driver/daemon/run.h"

#include <spdlog/spdlog.h>

#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "driver/api/connect.h"
#include "driver/base/backoff.h"
#include "driver/base/status.h"
#include "driver/daemon/probes.h"
#include "driver/daemon/release.h"
#include "driver/daemon/report_server.h"
#include "driver/daemon/standby.h"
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

// Logs why the daemon is not serving yet, once for each reason, and shows it on /readyz.
void ShowWait(std::string_view goal, const absl::Status& why, absl::Status& last, Probes& probes) {
  const std::string reason = absl::StrFormat("waiting to %s: %s", goal, why.message());
  if (std::exchange(last, why) != why) spdlog::warn("{}", reason);
  probes.SetWaiting(reason);
}

// The lock is tried often: from the old daemon's end until it is taken, nobody pins containers.
// Readiness is what has the old one stopped, so it is withdrawn whenever the new one would have to
// put off registering with NRI, and claims would wait.
absl::StatusOr<UniqueFd> AwaitLock(const Settings& settings, const Surroundings& outside,
                                   Probes& probes, const std::stop_token& stop) {
  cri::Client runtime(settings.paths.cri_socket, settings.pod_uid);
  absl::Status fit = absl::UnknownError("");  // Once OK, it is not checked again.
  absl::Status last = fit;
  Time next_check;
  do {
    absl::StatusOr<UniqueFd> lock = state::TryLock(settings.paths.lock());
    if (!absl::IsAlreadyExists(lock.status())) return lock;
    if (outside.clock.Now() < next_check) continue;
    if (!fit.ok()) fit = CheckTakeover(settings, outside.client);
    if (absl::IsInvalidArgument(fit)) return fit;
    const bool registers = fit.ok() && settings.config.pinning == Pinning::kNri;
    const absl::Status able = registers ? outside.stall_guard.Check(runtime, stop) : fit;
    if (!able.ok()) {
      ShowWait("take over", able, last, probes);
    } else if (!std::exchange(last, able).ok()) {
      spdlog::info("standing by: {}", Message(lock.status()));
      probes.SetStandingBy();
    }
    next_check = outside.clock.Now() + (fit.ok() ? 200ms : 2s);
  } while (outside.clock.Sleep(20ms, stop));
  return absl::CancelledError();
}

// Until it is known which of the other driver's grants are live, touching nothing is safest.
absl::StatusOr<claims::Adoption> AwaitAdoption(const Settings& settings, const Machine& machine,
                                               const Surroundings& outside, Probes& probes,
                                               const std::stop_token& stop) {
  absl::Status last;
  Backoff backoff(200ms, 10s);
  do {
    absl::StatusOr<claims::Adoption> adoption =
        claims::FindAdoptable(outside.client, settings.paths, machine, settings.node_name);
    if (adoption.ok()) return adoption;
    ShowWait("adopt dra-driver-cpu's claims", adoption.status(), last, probes);
  } while (outside.clock.Sleep(backoff.Next(), stop));
  return absl::CancelledError();
}

absl::Status Serve(const Settings& settings, const Surroundings& outside, Probes& probes,
                   const std::stop_token& stop) {
  const Paths& paths = settings.paths;
  ASSIGN_OR_RETURN(const UniqueFd lock, AwaitLock(settings, outside, probes, stop));
  ASSIGN_OR_RETURN(const Machine machine,
                   ReadMachine(paths.host_root, settings.config.memory_nodes));
  ASSIGN_OR_RETURN(const claims::Adoption adoption,
                   AwaitAdoption(settings, machine, outside, probes, stop));

  Daemon daemon(settings, outside);
  const absl::Cleanup end_calls = [&] { outside.client.Shutdown(); };  // Before it waits for them.
  RETURN_IF_ERROR(daemon.Start(machine, adoption));
  ASSIGN_OR_RETURN(const auto reports,
                   ServeReport(paths.report_socket(), [&] { return daemon.Describe(); }));
  probes.SetDaemon(daemon);
  while (outside.clock.Sleep(24h, stop)) continue;
  spdlog::info("stopping; containers keep their CPUs");
  probes.SetWaiting("stopping");
  return absl::OkStatus();
}

// Keeps the lock afterwards, so that a daemon which is to come back waits for this one to go.
absl::Status ReleaseAndIdle(const RunOptions& options, const std::stop_token& stop) {
  const Metrics metrics;
  const Watchdog watchdog(kSystemClock);
  Probes probes(metrics, watchdog);
  ASSIGN_OR_RETURN(const auto server, HttpServer::OnAddress(options.bind_address, probes.pages()));
  absl::StatusOr<UniqueFd> lock;
  absl::Status last;
  for (Backoff backoff(200ms, 10s);;) {
    if (!lock.ok()) lock = state::TryLock(options.settings.paths.lock());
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

}  // namespace

absl::Status Run(const RunOptions& options, const std::stop_token& stop) {
  if (options.release) return ReleaseAndIdle(options, stop);
  RETURN_IF_ERROR(slices::CheckNodeName(options.settings.node_name));
  RETURN_IF_ERROR(CheckKubelet(options.settings));
  Metrics metrics;
  ASSIGN_OR_RETURN(const api::Connection connection,
                   api::Connect({.kubeconfig = options.kubeconfig,
                                 .observe = std::bind_front(&Metrics::ApiAnswered, &metrics)}));
  const std::stop_callback interrupt(stop, [&] { connection.client->Shutdown(); });
  Watchdog watchdog(kSystemClock);
  Probes probes(metrics, watchdog);
  ASSIGN_OR_RETURN(const auto server, HttpServer::OnAddress(options.bind_address, probes.pages()));
  claims::PodWatch pods(*connection.client, kSystemClock, options.settings.node_name);
  enforce::StallGuard stall_guard(*connection.client, pods, kSystemClock,
                                  options.settings.node_name);
  Disk disk;
  const absl::Status status =
      Serve(options.settings,
            {*connection.client, pods, stall_guard, disk, kSystemClock, watchdog, metrics,
             [&] { return kubelet::FetchSettings(options.settings.node_name); }},
            probes, stop);
  connection.client->Shutdown();  // Before the watches wait for their calls.
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

}  // namespace dra_cpu::daemon
