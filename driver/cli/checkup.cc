#include "driver/cli/checkup.h"

#include <algorithm>
#include <set>

#include "driver/base/status.h"

namespace dra_cpu::cli {
namespace {

using Result = Check::Result;

Check NeedsDaemon(const char* name) { return {name, Result::kSkipped, "needs the daemon"}; }

// A check that passes unless the daemon's condition `condition` has a problem.
Check FromCondition(const daemon::Report& report, std::string_view condition, Check passed) {
  const auto found = std::ranges::find(report.conditions, condition, &daemon::Condition::name);
  if (found == report.conditions.end()) return {passed.name, Result::kSkipped, "not reported yet"};
  if (found->problem.empty()) return passed;
  return {passed.name, Result::kFailed, found->problem};
}

Pinning PinningOf(const Findings& found) {
  return found.report.ok() ? found.report->pinning : found.configured_pinning;
}

Check CheckDaemon(const Findings& found) {
  if (found.report.ok()) {
    return {
        "daemon", Result::kOk,
        absl::StrFormat("version %s on node %s", found.report->version, found.report->node_name)};
  }
  return {"daemon", Result::kFailed,
          Message(found.report.status()) +
              "; read the log of this node's dra-cpu pod, and run this as root with the daemon's "
              "--kubelet-root-dir"};
}

Check CheckMachine(const Findings& found) {
  if (!found.layout.ok()) return {"machine", Result::kFailed, Message(found.layout)};
  if (!found.layout_warning.empty()) return {"machine", Result::kWarning, found.layout_warning};
  return {"machine", Result::kOk, "sysfs is readable, and any --config fits it"};
}

Check CheckRegistration(const Findings& found) {
  constexpr char kName[] = "kubelet";
  if (found.report.ok()) {
    return FromCondition(*found.report, "kubelet",
                         {kName, Result::kOk, "has registered the driver"});
  }
  const std::filesystem::path socket = found.paths.registration_socket();
  if (!found.has_plugin_registry) {
    return {kName, Result::kFailed,
            absl::StrFormat("there is no %s; set --kubelet-root-dir to the kubelet's --root-dir",
                            socket.parent_path().string())};
  }
  if (found.has_registration_socket) return NeedsDaemon(kName);
  return {kName, Result::kFailed,
          absl::StrFormat("has no %s to register; start the daemon", socket.string())};
}

Check CheckPolicy(const Findings& found) {
  constexpr char kName[] = "cpu-manager";
  const absl::Status& policy = found.cpu_manager_policy;
  if (policy.ok()) return {kName, Result::kOk, "the kubelet pins no containers itself"};
  if (absl::IsFailedPrecondition(policy)) {
    // The daemon runs beside that policy as long as it pins nothing itself.
    return {kName, PinningOf(found) == Pinning::kNri ? Result::kFailed : Result::kWarning,
            Message(policy)};
  }
  return {kName, Result::kWarning,
          Message(policy) + "; make sure that the kubelet's cpuManagerPolicy is none"};
}

Check CheckNri(const Findings& found) {
  constexpr char kName[] = "nri";
  if (PinningOf(found) == Pinning::kOff) return {kName, Result::kSkipped, "pinning is off"};
  if (found.report.ok()) {
    return FromCondition(*found.report, "runtime",
                         {kName, Result::kOk, "connected to " + found.report->runtime.runtime});
  }
  const std::string socket = found.paths.nri_socket;
  if (found.has_nri_socket) return {kName, Result::kOk, "the runtime's socket is at " + socket};
  return {kName, Result::kFailed,
          absl::StrFormat("there is no socket at %s; enable NRI in the container runtime and "
                          "restart it, or set --nri-socket",
                          socket)};
}

Check CheckSlices(const Findings& found) {
  if (!found.report.ok()) return NeedsDaemon("slices");
  return FromCondition(
      *found.report, "slices",
      {"slices", Result::kOk, "published, and the feature gates they need are on"});
}

Check CheckLedger(const Findings& found) {
  const absl::Status& status = found.ledger_claims.status();
  if (!status.ok() && !absl::IsNotFound(status)) {
    return {"ledger", Result::kFailed,
            Message(status) +
                (absl::IsDataLoss(status) ? "; restart the daemon, which rebuilds it" : "")};
  }
  const size_t claims = found.ledger_claims.value_or(0);
  Check readable = {"ledger", Result::kOk,
                    status.ok()
                        ? absl::StrFormat("holds %d claim%s", claims, claims == 1 ? "" : "s")
                        : "not written yet"};
  return found.report.ok() ? FromCondition(*found.report, "state", readable) : readable;
}

std::vector<Check> CompareCpusets(const std::vector<CpusetReading>& readings) {
  constexpr char kName[] = "cpusets";
  std::vector<Check> checks;
  std::vector<absl::Status> unreadable;
  int compared = 0;
  for (const CpusetReading& reading : readings) {
    if (reading.real.ok()) ++compared;
    if (!reading.real.ok() && !absl::IsNotFound(reading.real.status())) {
      unreadable.push_back(reading.real.status());
    }
    if (!reading.differs()) continue;
    checks.push_back(
        {kName, Result::kFailed,
         absl::StrFormat("%s runs on CPUs %s instead of %s; stop whatever else writes "
                         "cpusets, such as another NRI plugin, then restart the daemon",
                         reading.name, reading.real->ToString(), reading.wanted.ToString())});
  }
  // A container may end at any moment, but not all of them: the daemon is one.
  if (compared == 0 && unreadable.empty() && !readings.empty()) {
    unreadable.assign(readings.size(), readings.front().real.status());
  }
  if (!unreadable.empty()) {
    checks.push_back(
        {kName, Result::kWarning,
         absl::StrFormat("%d of %d containers were not checked: %s; give a --host-root "
                         "that holds the host's sys/fs/cgroup",
                         unreadable.size(), readings.size(), unreadable.front().message())});
  }
  if (!checks.empty()) return checks;
  return {
      {kName, Result::kOk, absl::StrFormat("as wanted in every running container (%d)", compared)}};
}

std::vector<Check> CheckCpusets(const Findings& found) {
  if (PinningOf(found) == Pinning::kOff) return {{"cpusets", Result::kSkipped, "pinning is off"}};
  if (!found.report.ok()) return {NeedsDaemon("cpusets")};
  if (!found.report->runtime.connected) return {{"cpusets", Result::kSkipped, "needs NRI"}};
  return CompareCpusets(found.cpusets);
}

std::set<std::string> IdsThatDiffer(const std::vector<CpusetReading>& readings) {
  std::set<std::string> ids;
  for (const CpusetReading& reading : readings) {
    if (reading.differs()) ids.insert(reading.id);
  }
  return ids;
}

}  // namespace

std::vector<CpusetReading> Settle(std::vector<CpusetReading> readings,
                                  const std::function<std::vector<CpusetReading>()>& read_again) {
  for (auto left = std::chrono::seconds(2) / kRecheckPause; left > 0; --left) {
    const std::set<std::string> suspects = IdsThatDiffer(readings);
    if (suspects.empty()) break;
    readings = read_again();
    std::erase_if(readings, [&](const CpusetReading& reading) {
      return reading.differs() && !suspects.contains(reading.id);
    });
  }
  return readings;
}

std::vector<Check> JudgeNode(const Findings& findings) {
  std::vector<Check> checks = {CheckDaemon(findings),       CheckMachine(findings),
                               CheckRegistration(findings), CheckPolicy(findings),
                               CheckNri(findings),          CheckSlices(findings),
                               CheckLedger(findings)};
  for (Check& check : CheckCpusets(findings)) checks.push_back(std::move(check));
  if (!findings.report.ok()) return checks;
  for (const std::string& warning : findings.report->warnings) {
    checks.push_back({"claims", Result::kWarning, warning});
  }
  return checks;
}

}  // namespace dra_cpu::cli
