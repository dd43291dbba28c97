#include "driver/status/exclusivity.h"

#include "absl/strings/str_format.h"

namespace dra_cpu::status {
namespace {

// A cause that completes "container NAME ...", and its fix. Both are empty if all is well.
using Why = std::pair<std::string, std::string>;

// Why a running container lacks what its pod asked for.
Why WhyNotPinned(const enforce::Observation& seen, size_t index) {
  const plan::ContainerPlan& plan = seen.plan->containers[index];
  const enforce::Reading& reading = seen.readings[index];
  if (!plan.undelivered.empty()) {
    return {absl::StrFormat("did not get the CDI device of claim %s, so it lacks CPUs %s",
                            plan.undelivered.front().claim->ref.name,
                            plan::CpusOf(plan.undelivered).ToString()),
            "turn on CDI in the container runtime (containerd 1.7 needs `enable_cdi = true`), then "
            "recreate the pod"};
  }
  if (plan.lost_claim()) {
    return {"has lost its claim's CPUs, and runs on the shared pool", "recreate the pod"};
  }
  if (plan.held.empty()) return {};

  const CpuSet& own = plan.wanted.split.exclusive;
  const CpuSet& wanted = plan.cpus();
  if (own.empty()) return {"runs on the shared pool, as its CPUs are offline", "recreate the pod"};
  if (!reading.cause.empty() && !reading.cpus) {
    return {absl::StrFormat("is not known to run on CPUs %s: %s", wanted.ToString(), reading.cause),
            reading.fix};
  }
  if (!reading.cause.empty() && !(reading.cpus->Contains(own) && wanted.Contains(*reading.cpus))) {
    return {absl::StrFormat("runs on CPUs %s instead of %s: %s", reading.cpus->ToString(),
                            wanted.ToString(), reading.cause),
            reading.fix};
  }
  if (wanted != plan.wanted.resources.cpus) {
    return {"shares one sandbox with its pod's other containers, so all of them run on CPUs " +
                wanted.ToString(),
            "give them the same claims, or move them to another pod"};
  }
  // The kernel ignores an affinity that has nothing in common with the cpuset.
  if (const CpuSet& affinity = seen.inherited_affinity;
      affinity.Intersects(wanted) && !affinity.Contains(own)) {
    return {absl::StrFormat("inherits the runtime's CPU affinity %s, so it leaves CPUs %s idle "
                            "unless it sets its own",
                            affinity.ToString(), (own - affinity).ToString()),
            "remove CPUAffinity= from the runtime's unit, or upgrade runc"};
  }
  return {};
}

// The containers that stay on claimed CPUs which are not their own.
std::vector<size_t> FindIntruders(const enforce::Observation& seen) {
  const CpuSet claimed = model::HeldCpus(seen.plan->snapshot->ledger);
  std::vector<size_t> intruders;
  for (size_t i = 0; i < seen.readings.size(); ++i) {
    const plan::ContainerPlan& plan = seen.plan->containers[i];
    const bool stays =
        !seen.readings[i].cause.empty() || plan.wanted.split.shared.Intersects(claimed);
    if (plan.running() && stays) intruders.push_back(i);
  }
  return intruders;
}

// Who else runs on a holder's CPUs.
Why WhyNotExclusive(const enforce::Observation& seen, size_t index,
                    const std::vector<size_t>& intruders) {
  const CpuSet own = plan::CpusOf(seen.plan->containers[index].held);  // With any idle siblings.
  Why first;
  int count = 0;
  for (const size_t i : intruders) {
    const plan::ContainerPlan& intruder = seen.plan->containers[i];
    const CpuSet shared =
        (seen.LikelyCpus(i) & own) - plan::CpusOf(intruder.held) - intruder.wanted.borrowed;
    if (shared.empty() || ++count > 1) continue;
    const enforce::Reading& reading = seen.readings[i];
    first = reading.cause.empty()
                ? Why("no other CPU is left for it", "end a claim, or reserve fewer CPUs")
                : Why(reading.cause, reading.fix);
    first.first = absl::StrFormat("shares CPUs %s with container %s: %s", shared.ToString(),
                                  intruder.container.ToString(), first.first);
  }
  if (count > 1) absl::StrAppendFormat(&first.first, " (and %d more containers)", count - 1);
  return first;
}

}  // namespace

model::Findings FindExclusivityErrors(const enforce::Observation& seen) {
  using model::Reason;
  constexpr model::Severity kError = model::Severity::kError;
  const std::vector<size_t> intruders = FindIntruders(seen);
  model::Findings errors;
  for (size_t i = 0; i < seen.readings.size(); ++i) {
    const plan::ContainerPlan& plan = seen.plan->containers[i];
    if (!plan.running()) continue;
    const auto add = [&](Reason reason, const Why& why) {
      if (why.first.empty()) return;
      errors.push_back({reason, kError, plan.container.pod,
                        ClaimUidsOf(plan.undelivered.empty() ? plan.held : plan.undelivered),
                        absl::StrFormat("container %s %s", plan.container.name, why.first),
                        why.second});
    };
    add(Reason::kNotPinned, WhyNotPinned(seen, i));
    if (!plan.held.empty()) add(Reason::kNotExclusive, WhyNotExclusive(seen, i, intruders));
  }
  for (const model::Claim* claim : seen.plan->unused_claims) {
    for (const model::ObjectRef& pod : claim->pods) {
      errors.push_back({Reason::kNotPinned,
                        kError,
                        pod,
                        {claim->ref.uid},
                        absl::StrFormat("no container names claim %s, so its CPUs %s stand idle",
                                        claim->ref.name, claim->cpus().ToString()),
                        "add it to a container's resources.claims"});
    }
  }
  return errors;
}

}  // namespace dra_cpu::status
