#include "driver/pinning/creation.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/base/names.h"
#include "driver/state/variables.h"

namespace dra_cpu::pinning {
namespace {

// CPU shares stop growing here, so a request that reads as this much may be any larger one.
constexpr int64_t kLargestSharesMillis = 256'000;

// PodQuotas warns of the pod's limit.
std::string ThrottleWarning(const ContainerPlan& plan) {
  const Container& container = plan.container;
  if (plan.wanted.resources.unlimited || !CanThrottle(container.limit_millis, plan.cpus()))
    return "";
  return absl::StrFormat(
      "container %s has a CPU limit of %dm, which counts its exclusive and shared CPUs together, "
      "so busy helper threads can throttle the pinned ones; remove the limit",
      container.name, container.limit_millis);
}

// What it runs on, and the siblings that are kept idle for it.
int ClaimedCpus(const ContainerPlan& plan) {
  CpuSet cpus = plan.wanted.split.exclusive;
  for (const HeldGrant& one : plan.held) {
    cpus |= IdleSiblings(plan.snapshot->layout->machine, *one.grant);
  }
  return cpus.size();
}

bool RequestCovers(const ContainerPlan& plan, int cpus) {
  const int64_t claimed = int64_t{1000} * cpus;
  if (!plan.pod) return plan.request_millis >= std::min(claimed, kLargestSharesMillis);
  return std::max(plan.request_millis, plan.pod->request_millis) >= claimed;
}

}  // namespace

std::map<std::string, std::string> DecideVariables(const ContainerPlan& plan) {
  const Machine& machine = plan.snapshot->layout->machine;
  const Split& split = plan.wanted.split;
  std::map<std::string, CpuSet> cpus_by_claim_uid;
  for (const HeldGrant& one : plan.held) {
    cpus_by_claim_uid[one.claim->ref.uid] |= one.grant->holding.cpus & split.exclusive;
  }
  auto variables = state::CpuVariables(machine, cpus_by_claim_uid);
  if (!split.shared.empty()) variables[kSharedCpusetVariable] = split.shared.ToString();
  variables["DRA_DPDK_LCORES"] = LcoreMap(split);
  return variables;
}

std::string LcoreMap(const Split& split) {
  std::vector<std::string> lcores;
  if (!split.shared.empty()) lcores.push_back("0@(" + split.shared.ToString() + ")");
  for (const int cpu : split.exclusive) {
    lcores.push_back(absl::StrFormat("%d@%d", lcores.size(), cpu));
  }
  return absl::StrJoin(lcores, ",");
}

std::vector<PodWarning> DecideWarnings(const ContainerPlan& plan, const Policy& policy) {
  const Split& split = plan.wanted.split;
  std::vector<PodWarning> warnings;
  if (split.exclusive.empty()) return warnings;
  if (std::string message = ThrottleWarning(plan); !message.empty()) {
    warnings.push_back({kCpuLimitThrottles, std::move(message)});
  }
  const int claimed = ClaimedCpus(plan);
  if (!policy.requests_exclude_claims && !RequestCovers(plan, claimed)) {
    warnings.push_back(
        {"CPURequestBelowClaim",
         absl::StrFormat("container %s requests %dm of CPU but holds %d exclusive CPUs, so the "
                         "scheduler overfills the node's shared CPUs; request at least %d",
                         plan.container.name, plan.request_millis, claimed, claimed)});
  }
  return warnings;
}

}  // namespace dra_cpu::pinning
