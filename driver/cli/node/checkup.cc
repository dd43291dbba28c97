#include "driver/cli/node/checkup.h"

#include <algorithm>

#include "driver/base/status.h"
#include "driver/cli/node/memory_check.h"
#include "driver/plan/assignment.h"

namespace dra_cpu::cli {
namespace {

using Result = Check::Result;

Check NeedsDaemon(const char* name) { return {name, Result::kSkipped, "needs the daemon"}; }

// A check that passes unless one of the daemon's conditions has this problem.
Check Unless(const std::string& problem, const Check& passed) {
  return problem.empty() ? passed : Check{passed.name, Result::kFailed, problem};
}

Pinning PinningOf(const Examination& found) {
  return found.report.ok() ? found.report->pinning : found.configured_pinning;
}

Check CheckDaemon(const Examination& found) {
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

Check CheckMachine(const Examination& found) {
  if (!found.layout.ok()) return {"machine", Result::kFailed, Message(found.layout)};
  if (!found.layout_warning.empty()) return {"machine", Result::kWarning, found.layout_warning};
  return {"machine", Result::kOk, "sysfs is readable, and any --config fits it"};
}

Check CheckRegistration(const Examination& found) {
  constexpr char kName[] = "kubelet";
  if (found.report.ok()) {
    return Unless(found.report->status.conditions.kubelet,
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

Check CheckPolicy(const Examination& found) {
  constexpr char kName[] = "cpu-manager";
  const absl::Status& policy = found.cpu_manager_policy;
  if (policy.ok()) return {kName, Result::kOk, "the kubelet pins no containers itself"};
  if (absl::IsFailedPrecondition(policy)) return {kName, Result::kWarning, Message(policy)};
  return {kName, Result::kWarning,
          Message(policy) + "; make sure that the kubelet's cpuManagerPolicy is none"};
}

bool LacksPermissionOn(const Examination& found, std::string_view resource) {
  return found.missing_permissions && found.missing_permissions->ok() &&
         std::ranges::count(**found.missing_permissions, resource, &cluster::Permission::resource) >
             0;
}

std::vector<Check> CheckKubeletSettings(const Examination& found) {
  constexpr char kName[] = "kubelet-config";
  if (!found.report.ok()) return {NeedsDaemon(kName)};
  const absl::Status& error = found.kubelet_settings.status();
  if (absl::IsFailedPrecondition(error))
    return {{kName, Result::kSkipped, "needs the daemon's pod"}};
  if (absl::IsPermissionDenied(error) && LacksPermissionOn(found, "nodes"))
    return {{kName, Result::kSkipped, "needs the permission to get nodes"}};
  if (!error.ok()) {
    return {{kName, Result::kWarning,
             absl::StrFormat("cannot read the kubelet's reservedSystemCPUs, so such "
                             "CPUs can be granted: %s%s",
                             error.message(),
                             absl::IsPermissionDenied(error)
                                 ? "; give the daemon's ClusterRole get on nodes/configz"
                                 : "")}};
  }
  const runtime::KubeletConfig& settings = *found.kubelet_settings;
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
  if (checks.empty())
    checks.push_back({kName, Result::kOk, "nothing in it works against the driver"});
  return checks;
}

Check CheckNri(const Examination& found) {
  constexpr char kName[] = "nri";
  if (PinningOf(found) == Pinning::kOff) return {kName, Result::kSkipped, "pinning is off"};
  if (found.report.ok()) {
    return Unless(found.report->status.conditions.runtime,
                  {kName, Result::kOk, "connected to " + found.report->status.runtime});
  }
  const std::string socket = found.paths.nri_socket;
  if (found.has_nri_socket) return {kName, Result::kOk, "the runtime's socket is at " + socket};
  return {kName, Result::kFailed,
          absl::StrFormat("there is no socket at %s; enable NRI in the container runtime and "
                          "restart it, or set --nri-socket",
                          socket)};
}

Check CheckSlices(const Examination& found) {
  if (!found.report.ok()) return NeedsDaemon("slices");
  return Unless(found.report->status.conditions.slices,
                {"slices", Result::kOk, "published, and the feature gates they need are on"});
}

Check CheckLedger(const Examination& found) {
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
  return found.report.ok() ? Unless(found.report->status.conditions.state, readable) : readable;
}

// A check that warns of `problem`, if there is one.
Check Advisory(const char* name, const std::string& problem, std::string otherwise) {
  if (problem.empty()) return {name, Result::kOk, std::move(otherwise)};
  return {name, Result::kWarning, problem};
}

Check CheckCri(const Examination& found) {
  if (PinningOf(found) == Pinning::kOff) return {"cri", Result::kSkipped, "pinning is off"};
  if (!found.report.ok()) return NeedsDaemon("cri");
  if (const std::string& hung = found.report->status.conditions.hung_update; !hung.empty()) {
    return {"cri", Result::kFailed, hung};
  }
  const std::string& problem = found.report->status.conditions.cri;
  return Advisory(
      "cri",
      problem.empty()
          ? ""
          : problem + ". Until then a new cpuset lasts only once an NRI reply has carried it",
      "the runtime answers");
}

Check CheckPods(const Examination& found) {
  if (!found.report.ok()) return NeedsDaemon("pods");
  return Advisory("pods", found.report->status.conditions.pods,
                  "the daemon follows this node's pods");
}

std::vector<Check> CompareCpusets(const std::vector<status::ContainerStatus>& containers) {
  constexpr char kName[] = "cpusets";
  std::vector<Check> checks;
  std::vector<std::string> unread;
  int running = 0;
  for (const status::ContainerStatus& container : containers) {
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

std::vector<Check> CheckCpusets(const Examination& found) {
  if (PinningOf(found) == Pinning::kOff) return {{"cpusets", Result::kSkipped, "pinning is off"}};
  if (!found.report.ok()) return {NeedsDaemon("cpusets")};
  const status::NodeStatus& status = found.report->status;
  if (!status.containers_unknown.empty())
    return {{"cpusets", Result::kSkipped, status.containers_unknown}};
  return CompareCpusets(status.containers);
}

Check CheckPool(const Examination& found) {
  if (!found.report.ok()) return NeedsDaemon("pool");
  const status::NodeStatus& status = found.report->status;
  if (!status.containers_unknown.empty())
    return {"pool", Result::kSkipped, status.containers_unknown};
  const std::string facts =
      absl::StrFormat("has %d CPU%s, and its containers request %dm", status.pool.size(),
                      status.pool.size() == 1 ? "" : "s", status.pool_request_millis);
  if (status.pool_request_millis <= plan::MillisOf(status.pool)) {
    return {"pool", Result::kOk, facts};
  }
  return {
      "pool", Result::kWarning,
      facts +
          "; have each pod request as much CPU as it claims, which `uncoveredClaims: refuse` "
          "enforces, and keep reservedCPUs and isolated CPUs out of the node's allocatable CPU"};
}

}  // namespace

std::vector<Check> JudgeNode(const Examination& found) {
  if (!found.report.ok() && found.configured_pinning == Pinning::kNri &&
      absl::IsFailedPrecondition(found.cpu_manager_policy)) {
    return {{"daemon", Result::kSkipped, "stands by while the kubelet pins containers"},
            CheckMachine(found),
            CheckPolicy(found)};
  }
  std::vector<Check> checks = {CheckDaemon(found), CheckMachine(found), CheckRegistration(found),
                               CheckPolicy(found), CheckNri(found),     CheckCri(found),
                               CheckPods(found),   CheckSlices(found),  CheckLedger(found),
                               CheckPool(found)};
  for (Check& check : CheckKubeletSettings(found)) checks.push_back(std::move(check));
  for (Check& check : CheckCpusets(found)) checks.push_back(std::move(check));
  if (found.missing_permissions)
    checks.push_back(cluster::JudgePermissions("the daemon", *found.missing_permissions));
  if (found.rollout) checks.push_back(*found.rollout);
  if (auto memory = CheckAllocatableMemory(found.machine, found.node))
    checks.push_back(*std::move(memory));
  if (!found.report.ok()) return checks;
  for (const model::Finding& finding : found.report->status.findings) {
    // A finding about a claim comes once for each of its pods.
    if (finding.severity < model::Severity::kWarning ||
        std::ranges::count(checks, finding.ToString(), &Check::detail) > 0)
      continue;
    checks.push_back(
        {finding.reason == model::Reason::kAffinityInherited ? "affinity" : "claims",
         finding.severity == model::Severity::kError ? Result::kFailed : Result::kWarning,
         finding.ToString()});
  }
  return checks;
}

}  // namespace dra_cpu::cli
