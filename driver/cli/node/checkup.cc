#include "driver/cli/node/checkup.h"

#include <algorithm>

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

std::vector<Check> CheckKubeletSettings(const Findings& found) {
  constexpr char kName[] = "kubelet-config";
  if (!found.report.ok()) return {NeedsDaemon(kName)};
  const absl::Status& error = found.kubelet_settings.status();
  if (absl::IsFailedPrecondition(error))
    return {{kName, Result::kSkipped, "needs the daemon's pod"}};
  if (!error.ok()) {
    return {{kName, Result::kWarning,
             absl::StrFormat("cannot read the kubelet's reservedSystemCPUs and managers, so such "
                             "CPUs can be granted: %s%s",
                             error.message(),
                             absl::IsPermissionDenied(error)
                                 ? "; give the daemon's ClusterRole get on nodes/configz"
                                 : "")}};
  }
  const kubelet::Settings& settings = *found.kubelet_settings;
  std::vector<Check> checks;
  const CpuSet grantable =
      settings.reserved_system_cpus - found.report->reserved - found.report->floor;
  if (!grantable.empty()) {
    checks.push_back(
        {kName, Result::kFailed,
         absl::StrFormat("CPUs %s are in the kubelet's reservedSystemCPUs, but are neither floor "
                         "nor reserved here; recreate any pod that claimed them earlier, or add "
                         "them to reservedCPUs or sharedCPUs",
                         grantable.ToString())});
  }
  for (const auto& [key, policy] :
       {std::pair("topologyManagerPolicy", settings.topology_manager_policy),
        std::pair("memoryManagerPolicy", settings.memory_manager_policy)}) {
    if (policy.empty()) continue;
    checks.push_back({kName, Result::kWarning,
                      absl::StrFormat("the kubelet's %s is %s, and it chooses NUMA nodes without "
                                      "knowing a claim's CPUs; turn it off",
                                      key, policy)});
  }
  if (checks.empty())
    checks.push_back({kName, Result::kOk, "nothing in it works against the driver"});
  return checks;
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

// A check that warns of `problem`, if there is one.
Check Advisory(const char* name, const std::string& problem, std::string otherwise) {
  if (problem.empty()) return {name, Result::kOk, std::move(otherwise)};
  return {name, Result::kWarning, problem};
}

Check CheckCri(const Findings& found) {
  if (PinningOf(found) == Pinning::kOff) return {"cri", Result::kSkipped, "pinning is off"};
  if (!found.report.ok()) return NeedsDaemon("cri");
  if (const std::string& hung = found.report->runtime.hung_update; !hung.empty()) {
    return {"cri", Result::kFailed, hung};
  }
  const std::string& problem = found.report->cri_problem;
  return Advisory(
      "cri",
      problem.empty()
          ? ""
          : problem + ". Until then a new cpuset lasts only once an NRI reply has carried it",
      "the runtime answers");
}

Check CheckPods(const Findings& found) {
  if (!found.report.ok()) return NeedsDaemon("pods");
  return Advisory("pods", found.report->pods_problem, "the daemon follows this node's pods");
}

std::vector<Check> CompareCpusets(const std::vector<enforce::ContainerReport>& containers) {
  constexpr char kName[] = "cpusets";
  std::vector<Check> checks;
  std::vector<std::string> unread;
  int running = 0;
  for (const enforce::ContainerReport& container : containers) {
    if (!container.running) continue;
    ++running;
    if (container.actual.empty()) {
      unread.push_back(container.fault.empty() ? "a cgroup could not be read just now"
                                               : container.fault);
    } else if (container.actual != container.wanted) {
      const bool lasts = !container.fault.empty();
      checks.push_back(
          {kName, lasts ? Result::kFailed : Result::kWarning,
           absl::StrFormat("%s/%s runs on CPUs %s instead of %s: %s", container.pod.ToString(),
                           container.name, container.actual.ToString(), container.wanted.ToString(),
                           lasts ? container.fault : "a repair is under way")});
    }
  }
  if (!unread.empty()) {
    checks.push_back({kName, Result::kWarning,
                      absl::StrFormat("%d of %d containers were not checked: %s", unread.size(),
                                      running, unread.front())});
  }
  if (!checks.empty()) return checks;
  return {
      {kName, Result::kOk, absl::StrFormat("as wanted in every running container (%d)", running)}};
}

std::vector<Check> CheckCpusets(const Findings& found) {
  if (PinningOf(found) == Pinning::kOff) return {{"cpusets", Result::kSkipped, "pinning is off"}};
  if (!found.report.ok()) return {NeedsDaemon("cpusets")};
  const enforce::Report& runtime = found.report->runtime;
  if (!runtime.blind.empty()) return {{"cpusets", Result::kSkipped, runtime.blind}};
  std::vector<Check> checks = CompareCpusets(runtime.containers);
  if (const CpuSet& affinity = found.report->inherited_affinity; !affinity.empty()) {
    checks.push_back(
        {"affinity", Result::kWarning,
         absl::StrFormat("containers inherit the runtime's CPU affinity %s, whatever their cpuset; "
                         "remove CPUAffinity= from the runtime's unit, or upgrade runc, and then "
                         "restart the daemon",
                         affinity.ToString())});
  }
  return checks;
}

Check CheckPool(const Findings& found) {
  if (!found.report.ok()) return NeedsDaemon("pool");
  const enforce::Report& runtime = found.report->runtime;
  if (!runtime.blind.empty()) return {"pool", Result::kSkipped, runtime.blind};
  const std::string facts =
      absl::StrFormat("has %d CPU%s, and its containers request %dm", runtime.pool.size(),
                      runtime.pool.size() == 1 ? "" : "s", runtime.pool_request_millis);
  if (runtime.pool_request_millis <= pinning::MillisOf(runtime.pool)) {
    return {"pool", Result::kOk, facts};
  }
  return {
      "pool", Result::kWarning,
      facts +
          "; have each pod request as much CPU as it claims, which `uncoveredClaims: refuse` "
          "enforces, and keep reservedCPUs and isolated CPUs out of the node's allocatable CPU"};
}

}  // namespace

std::vector<Check> JudgeNode(const Findings& findings) {
  std::vector<Check> checks = {CheckDaemon(findings),       CheckMachine(findings),
                               CheckRegistration(findings), CheckPolicy(findings),
                               CheckNri(findings),          CheckCri(findings),
                               CheckPods(findings),         CheckSlices(findings),
                               CheckLedger(findings),       CheckPool(findings)};
  for (Check& check : CheckKubeletSettings(findings)) checks.push_back(std::move(check));
  for (Check& check : CheckCpusets(findings)) checks.push_back(std::move(check));
  if (!findings.report.ok()) return checks;
  for (const pinning::Violation& violation : findings.report->runtime.violations) {
    checks.push_back({"claims", Result::kFailed, violation.ToString()});
  }
  for (const std::string& warning : findings.report->warnings) {
    checks.push_back({"claims", Result::kWarning, warning});
  }
  return checks;
}

}  // namespace dra_cpu::cli
