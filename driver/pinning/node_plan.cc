#include "driver/pinning/node_plan.h"

#include <algorithm>
#include <map>
#include <utility>

#include "driver/state/claim_files.h"

namespace dra_cpu::pinning {
namespace {

// Pods that came to share the claim after its Prepare count too.
bool IsUnused(const state::Claim& claim, const state::Pods& pods) {
  const auto is_known_and_silent = [&](const state::ObjectRef& ref) {
    const auto pod = pods.find(ref.uid);
    return pod != pods.end() && !pod->second->Names(claim);
  };
  return !claim.pods.empty() && std::ranges::all_of(claim.pods, is_known_and_silent) &&
         std::ranges::none_of(pods, [&](const auto& pod) { return pod.second->Names(claim); });
}

// Without NRI the containers that already use the claim would lose its mounts when they restart.
bool MustLeaveMountsToNri(const state::Claim& claim, const state::Pods& pods,
                          const Config& config) {
  return config.pinning == Pinning::kNri && !claim.mounts_left_to_nri && !claim.adopted &&
         claim.newer_entry.empty() && state::AreMountsBlocked(claim, pods);
}

// What is requested of the pool: all of a plain container's request, and of a mixed one's what its
// claims do not cover. A pod's own request may ask for more than its containers' do.
int64_t PoolRequestMillis(const NodePlan& plan, const Policy& policy) {
  struct Use {
    int64_t of_containers = 0;
    int64_t of_pod = 0;
    CpuSet claimed;
  };
  const auto beyond = [&](int64_t millis, const CpuSet& claimed) {
    return std::max<int64_t>(millis - (policy.requests_exclude_claims ? 0 : MillisOf(claimed)), 0);
  };
  std::map<std::string_view, Use> by_pod_uid;
  for (const ContainerPlan& one : plan.containers) {
    Use& use = by_pod_uid[one.container.pod.uid];
    use.claimed |= CpusOf(one.held);
    if (!one.wanted.split.shared.Intersects(plan.pool)) continue;
    use.of_containers += beyond(one.request_millis, CpusOf(one.held));
    if (one.pod) use.of_pod = one.pod->request_millis;
  }
  int64_t millis = 0;
  for (const auto& [uid, use] : by_pod_uid) {
    millis += std::max(use.of_containers, beyond(use.of_pod, use.claimed));
  }
  return millis;
}

}  // namespace

bool ContainerPlan::stored_as_wanted() const {
  Resources stored = container.stored;
  if (stored.cpus.empty()) stored.cpus = snapshot->layout->machine.online;
  return !container.in_doubt && Overlay(stored, wanted.resources) == stored;
}

std::set<std::string> NodePlan::IdleClaims() const {
  std::set<std::string> idle;
  if (!complete) return idle;
  for (const auto& [uid, claim] : snapshot->ledger) idle.insert(uid);
  for (const ContainerPlan& container : containers) {
    for (const HeldGrant& held : container.held) idle.erase(held.claim->ref.uid);
  }
  return idle;
}

Planner::Planner(std::shared_ptr<const state::Snapshot> snapshot, Policy policy)
    : snapshot_(std::move(snapshot)),
      policy_(policy),
      shared_(DecideSharedCpus(*snapshot_, policy_)),
      grants_(snapshot_->ledger) {}

ContainerPlan Planner::PlanContainer(Container container, const state::Pods& pods) const {
  ContainerPlan plan{.snapshot = snapshot_,
                     .held = grants_.HeldBy(container),
                     .request_millis = container.shares_millis};
  const state::PodContainer* spec = nullptr;
  if (const auto pod = pods.find(container.pod.uid); pod != pods.end()) {
    plan.pod = pod->second;
    const auto named = plan.pod->containers.find(container.name);
    if (named != plan.pod->containers.end()) spec = &named->second;
  }
  if (spec != nullptr) {
    plan.request_millis = spec->request_millis;
    plan.undelivered = grants_.PromisedTo(*plan.pod, *spec);
    for (const HeldGrant& held : plan.held) std::erase(plan.undelivered, held);
  }
  const state::Layout& layout = *snapshot_->layout;
  container.mode = DecideMode(container, plan.held, plan.request_millis, policy_);
  if (!container.mode.own_cpus) container.mode.own_cpus = OwnCpusOf(layout, container);
  plan.wanted = DecideAssignment(layout, shared_, container, plan.held,
                                 DecideExclusiveCpus(machine(), plan.held, spec));
  plan.container = std::move(container);
  return plan;
}

NodePlan Planner::PlanNode(std::vector<Container> containers, const state::Pods& pods) const {
  NodePlan plan{.snapshot = snapshot_, .pool = shared_.pool};
  plan.containers.reserve(containers.size());
  for (Container& container : containers) {
    plan.containers.push_back(PlanContainer(std::move(container), pods));
  }
  std::ranges::stable_partition(plan.containers, &Held::empty, &ContainerPlan::held);
  plan.pool_request_millis = PoolRequestMillis(plan, policy_);
  for (const auto& [uid, claim] : snapshot_->ledger) {
    if (IsUnused(*claim, pods)) plan.unused_claims.push_back(claim.get());
    if (MustLeaveMountsToNri(*claim, pods, snapshot_->layout->config)) {
      plan.blocking_claims.push_back(claim.get());
    }
  }
  return plan;
}

}  // namespace dra_cpu::pinning
