#include "driver/pinning/violations.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_format.h"
#include "driver/base/names.h"

namespace dra_cpu::pinning {
namespace {

// Why a running container lacks what its pod asked for, or nothing.
std::string WhyNotPinned(const Observation& seen, size_t index, const CpuSet& affinity) {
  const ContainerPlan& plan = seen.plan->containers[index];
  const Reading& reading = seen.readings[index];
  if (!plan.undelivered.empty()) {
    return absl::StrFormat(
        "did not get the CDI device of claim %s, so it lacks CPUs %s; turn on CDI in the container "
        "runtime (containerd 1.7 needs `enable_cdi = true`), then recreate the pod",
        plan.undelivered.front().claim->ref.name, CpusOf(plan.undelivered).ToString());
  }
  if (plan.lost_claim()) {
    return "has lost its claim's CPUs, and runs on the shared pool; recreate the pod";
  }
  if (plan.held.empty()) return "";
  const CpuSet& own = plan.wanted.split.exclusive;
  const CpuSet& wanted = plan.cpus();
  if (own.empty()) return "runs on the shared pool, as its CPUs are offline; recreate the pod";
  if (!reading.fault.empty() && !reading.cpus) {
    return absl::StrFormat("is not known to run on CPUs %s: %s", wanted.ToString(), reading.fault);
  }
  if (!reading.fault.empty() && !(reading.cpus->Contains(own) && wanted.Contains(*reading.cpus))) {
    return absl::StrFormat("runs on CPUs %s instead of %s: %s", reading.cpus->ToString(),
                           wanted.ToString(), reading.fault);
  }
  if (wanted != plan.wanted.resources.cpus) {
    return absl::StrFormat(
        "shares one sandbox with its pod's other containers, so all of them run on CPUs %s; give "
        "them the same claims, or move them to another pod",
        wanted.ToString());
  }
  // The kernel ignores an affinity that has nothing in common with the cpuset.
  if (affinity.Intersects(wanted) && !affinity.Contains(own)) {
    return absl::StrFormat(
        "inherits the runtime's CPU affinity %s, so it leaves CPUs %s idle unless it sets its own; "
        "remove CPUAffinity= from the runtime's unit, or upgrade runc",
        affinity.ToString(), (own - affinity).ToString());
  }
  return "";
}

// The containers that stay on claimed CPUs which are not their own.
std::vector<size_t> FindIntruders(const Observation& seen) {
  const CpuSet claimed = state::HeldCpus(seen.plan->snapshot->ledger);
  std::vector<size_t> intruders;
  for (size_t i = 0; i < seen.readings.size(); ++i) {
    const ContainerPlan& plan = seen.plan->containers[i];
    const bool stays =
        !seen.readings[i].fault.empty() || plan.wanted.split.shared.Intersects(claimed);
    if (plan.running() && stays) intruders.push_back(i);
  }
  return intruders;
}

// Who else runs on a holder's CPUs, or nothing.
std::string WhyNotExclusive(const Observation& seen, size_t index,
                            const std::vector<size_t>& intruders) {
  const CpuSet own = CpusOf(seen.plan->containers[index].held);  // With any idle siblings.
  std::string first;
  int others = 0;
  for (const size_t i : intruders) {
    const ContainerPlan& intruder = seen.plan->containers[i];
    const CpuSet shared = (seen.LikelyCpus(i) & own) - CpusOf(intruder.held);
    if (shared.empty()) continue;
    if (!first.empty()) {
      ++others;
      continue;
    }
    const std::string& fault = seen.readings[i].fault;
    first = absl::StrFormat(
        "shares CPUs %s with container %s: %s", shared.ToString(), intruder.container.ToString(),
        fault.empty() ? "no other CPU is left for it; end a claim, or reserve fewer CPUs" : fault);
  }
  return others == 0 ? first : absl::StrFormat("%s (and %d more containers)", first, others);
}

}  // namespace

const CpuSet& Observation::LikelyCpus(size_t container) const {
  if (readings[container].cpus) return *readings[container].cpus;
  const CpuSet& stored = plan->containers[container].container.stored.cpus;
  return stored.empty() ? plan->snapshot->layout->machine.online : stored;
}

std::vector<Violation> FindViolations(const Observation& seen, const CpuSet& inherited_affinity) {
  const std::vector<size_t> intruders = FindIntruders(seen);
  std::vector<Violation> violations;
  for (size_t i = 0; i < seen.readings.size(); ++i) {
    const ContainerPlan& plan = seen.plan->containers[i];
    if (!plan.running()) continue;
    const auto add = [&](const char* reason, const std::string& why) {
      if (why.empty()) return;
      violations.push_back({plan.container.pod,
                            ClaimUidsOf(plan.undelivered.empty() ? plan.held : plan.undelivered),
                            reason, absl::StrFormat("container %s %s", plan.container.name, why)});
    };
    add(kCpusNotPinned, WhyNotPinned(seen, i, inherited_affinity));
    if (!plan.held.empty()) add(kCpusNotExclusive, WhyNotExclusive(seen, i, intruders));
  }
  for (const state::Claim* claim : seen.plan->unused_claims) {
    for (const state::ObjectRef& pod : claim->pods) {
      violations.push_back(
          {pod,
           {claim->ref.uid},
           kCpusNotPinned,
           absl::StrFormat("no container names claim %s, so its CPUs %s stand idle; add it to a "
                           "container's resources.claims",
                           claim->ref.name, claim->cpus().ToString())});
    }
  }
  return violations;
}

bool IsVacated(const Observation& seen, const state::Claim& claim) {
  if (!seen.plan->snapshot->ledger.contains(claim.ref.uid)) return false;
  const CpuSet cpus = claim.cpus();
  if (seen.incoming.Intersects(cpus)) return false;
  for (size_t i = 0; i < seen.readings.size(); ++i) {
    const CpuSet& wanted = seen.plan->containers[i].cpus();
    if (seen.readings[i].being_updated && (seen.LikelyCpus(i) - wanted).Intersects(cpus)) {
      return false;
    }
  }
  return true;
}

std::vector<std::string> ClaimUidsOf(const Held& held) {
  std::set<std::string> uids;
  for (const HeldGrant& one : held) uids.insert(one.claim->ref.uid);
  return {uids.begin(), uids.end()};
}

}  // namespace dra_cpu::pinning
