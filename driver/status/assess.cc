#include "driver/status/assess.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "driver/base/status.h"
#include "driver/ledger/findings.h"
#include "driver/status/exclusivity.h"

namespace dra_cpu::status {
namespace {

using model::Part;
using model::Reason;
using model::Severity;

void AddContainer(const enforce::Observation& seen, size_t index, NodeStatus& status) {
  const plan::ContainerPlan& plan = seen.plan->containers[index];
  const enforce::Reading& reading = seen.readings[index];
  plan::Held meant = plan.held;
  meant.insert(meant.end(), plan.undelivered.begin(), plan.undelivered.end());
  const plan::Split& split = plan.wanted.split;
  status.containers.push_back(
      {.id = plan.container.id,
       .pod = plan.container.pod,
       .name = plan.container.name,
       .running = plan.running(),
       .claim_uids = ClaimUidsOf(meant),
       .mixed = !split.exclusive.empty() && !split.shared.empty(),
       .exclusive = split.exclusive,
       .wanted = plan.cpus(),
       .actual = reading.cpus.value_or(CpuSet()),
       .fault = model::Finding{.cause = reading.cause, .fix = reading.fix}.Message()});
  if (reading.being_updated) status.vacating |= seen.LikelyCpus(index) - plan.cpus();
}

// What a holder's author would want to change in its pod.
void AddAdvice(const plan::ContainerPlan& plan, model::Findings& findings) {
  if (plan.wanted.split.exclusive.empty()) return;
  const plan::Container& container = plan.container;
  if (!plan.wanted.resources.unlimited && plan::CanThrottle(container.limit_millis, plan.cpus())) {
    findings.push_back(
        {Reason::kLimitThrottles, Severity::kAdvice, container.pod, ClaimUidsOf(plan.held),
         absl::StrFormat(
             "container %s has a CPU limit of %dm, which counts its exclusive and shared CPUs "
             "together, so busy helper threads can throttle the pinned ones",
             container.name, container.limit_millis),
         container.sandboxed                 ? "remove the limit"
         : container.predates_shared_parts() ? "recreate the pod, which lifts the limit"
                                             : "raise the limit above the CPUs that it claims"});
  }
  if (container.pinned_late) {
    findings.push_back(
        {Reason::kPinnedLate, Severity::kAdvice, container.pod, ClaimUidsOf(plan.held),
         absl::StrFormat("container %s started on shared CPUs, and was pinned afterwards",
                         container.name),
         "restart it if it pins its own threads or reads DRA_CPUSET; to have containers wait for "
         "the daemon, list dra-cpu in the runtime's required_plugins"});
  }
  if (plan.uncovered_cpus > 0) {
    findings.push_back({Reason::kRequestBelowClaim, Severity::kAdvice, container.pod,
                        ClaimUidsOf(plan.held),
                        absl::StrFormat("container %s requests %dm of CPU but holds %d exclusive "
                                        "CPUs, so the scheduler overfills the node's shared CPUs",
                                        container.name, plan.request_millis, plan.uncovered_cpus),
                        absl::StrFormat("request at least %d", plan.uncovered_cpus)});
  }
}

void AddNodeFaults(const enforce::Observation& seen, model::Findings& findings) {
  const ledger::Layout& layout = *seen.plan->snapshot->layout;
  if (const CpuSet lost = layout.off_limits - layout.reserved; !lost.empty()) {
    findings.push_back(
        {.cause = absl::StrFormat("the kubepods cgroup lacks CPUs %s, so they are not offered",
                                  lost.ToString()),
         .fix = "give them to that cgroup, or list them in reservedCPUs"});
  }
  if (!seen.inherited_affinity.empty()) {
    findings.push_back(
        {.reason = Reason::kAffinityInherited,
         .cause = absl::StrFormat(
             "containers inherit the runtime's CPU affinity %s, whatever their cpuset",
             seen.inherited_affinity.ToString()),
         .fix = "remove CPUAffinity= from the runtime's unit, or upgrade runc, and then restart "
                "the daemon"});
  }
}

// The condition that a part's error is shown under.
std::string& ConditionOf(Part part, Conditions& conditions) {
  switch (part) {
    case Part::kKubelet:
      return conditions.kubelet;
    case Part::kSlices:
      return conditions.slices;
    case Part::kNri:
      return conditions.runtime;
    case Part::kCri:
      return conditions.cri;
    case Part::kPodWatch:
    case Part::kKillWatch:
      return conditions.pods;
    default:
      return conditions.state;
  }
}

}  // namespace

NodeStatus Assess(const enforce::Observation& seen, const model::Outcomes& outcomes) {
  const plan::NodePlan& plan = *seen.plan;
  const ledger::Snapshot& snapshot = *plan.snapshot;
  NodeStatus status{.snapshot = plan.snapshot,
                    .pods = plan.known_pods,
                    .revision = snapshot.revision,
                    .pool = plan.pool,
                    .pool_request_millis = plan.pool_request_millis,
                    .vacating = seen.incoming,
                    .drifts = seen.drifts,
                    .intrusions = seen.intrusions,
                    .conditions = {.hung_update = seen.hung_update}};
  model::Findings& findings = status.findings;
  if (snapshot.layout->config.pinning == Pinning::kOff) {
    status.containers_unknown = "pinning is off";
  } else {
    if (!plan.complete) status.containers_unknown = "the driver has no connection to the runtime";
    findings = FindExclusivityErrors(seen);
  }

  for (size_t i = 0; i < seen.readings.size(); ++i) {
    AddContainer(seen, i, status);
    AddAdvice(plan.containers[i], findings);
  }
  findings.insert(findings.end(), seen.pod_limits.begin(), seen.pod_limits.end());
  AddNodeFaults(seen, findings);
  for (const model::Finding& loss : ledger::FindLosses(snapshot)) {
    AddForEachUser(loss, *snapshot.ledger.at(loss.claims.front()), *plan.known_pods, findings);
  }

  for (const auto& [part, outcome] : outcomes) {
    std::string& condition = ConditionOf(part, status.conditions);
    if (condition.empty()) condition = Message(outcome.error);
    findings.insert(findings.end(), outcome.findings.begin(), outcome.findings.end());
    if (part == Part::kNri) status.runtime = outcome.peer;
    if (part == Part::kTuning) status.tuned_revision = outcome.revision;
  }
  return status;
}

}  // namespace dra_cpu::status
