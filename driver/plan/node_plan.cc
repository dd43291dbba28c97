#include "driver/plan/node_plan.h"

#include <algorithm>
#include <map>
#include <utility>

#include "driver/ledger/automatic.h"
#include "driver/ledger/claim_files.h"
#include "driver/model/mixed.h"

namespace dra_cpu::plan {
namespace {

// Pods that came to share the claim after its Prepare count too.
bool IsUnused(const model::Claim& claim, const model::Pods& pods) {
  const auto is_known_and_silent = [&](const model::ObjectRef& ref) {
    const auto pod = pods.find(ref.uid);
    return pod != pods.end() && !pod->second->Names(claim);
  };
  return !claim.pods.empty() && std::ranges::all_of(claim.pods, is_known_and_silent) &&
         std::ranges::none_of(pods, [&](const auto& pod) { return pod.second->Names(claim); });
}

// Without NRI the containers that already use the claim would lose its mounts when they restart.
bool MustLeaveMountsToNri(const model::Claim& claim, const model::Pods& pods,
                          const Config& config) {
  return config.pinning == Pinning::kNri && !claim.mounts_left_to_nri && !claim.adopted &&
         claim.newer_entry.empty() && ledger::AreMountsBlocked(claim, pods);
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

// All the CPUs that it takes, with the siblings that are kept idle, if its request is for fewer.
int UncoveredCpus(const ContainerPlan& plan) {
  if (plan.container.mode.automatic) return 0;
  CpuSet cpus = plan.wanted.split.exclusive;
  for (const HeldGrant& one : plan.held) {
    cpus |= IdleSiblings(plan.snapshot->layout->machine, *one.grant);
  }
  const bool covered =
      plan.pod ? std::max(plan.request_millis, plan.pod->request_millis) >= MillisOf(cpus)
               : plan.request_millis >= std::min(MillisOf(cpus), kLargestSharesMillis);
  return covered ? 0 : cpus.size();
}

}  // namespace

bool ContainerPlan::stored_as_wanted() const {
  if (container.sandboxed) return true;  // Its spec has no effect on the host.
  Resources stored = container.stored;
  if (stored.cpus.empty()) stored.cpus = snapshot->layout->machine.online;
  return !container.update_required && Overlay(stored, wanted.resources) == stored;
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

Planner::Planner(std::shared_ptr<const ledger::Snapshot> snapshot, Policy policy)
    : snapshot_(std::move(snapshot)),
      policy_(std::move(policy)),
      shared_(DecideSharedCpus(*snapshot_, policy_)),
      grants_(snapshot_->ledger) {}

ContainerPlan Planner::PlanContainer(Container container, const model::Pods& pods) const {
  ContainerPlan plan{.snapshot = snapshot_,
                     .held = grants_.HeldBy(container),
                     .request_millis = container.shares_millis};
  const model::PodContainer* spec = nullptr;
  if (const auto pod = pods.find(container.pod.uid); pod != pods.end()) {
    plan.pod = pod->second;
    container.pod_limit_millis = plan.pod->limit_millis;
    const auto named = plan.pod->containers.find(container.name);
    if (named != plan.pod->containers.end()) spec = &named->second;
  }
  if (spec != nullptr) {
    plan.request_millis = spec->request_millis;
    if (container.stored.unlimited && spec->limit_millis > 0 && container.quota_period_micros > 0) {
      container.limit_millis = spec->limit_millis;
    }
    plan.undelivered = grants_.PromisedTo(*plan.pod, *spec);
    for (const HeldGrant& held : plan.held) std::erase(plan.undelivered, held);
  }
  if (plan.held.empty() && plan.undelivered.empty()) {
    plan.held = grants_.AutomaticOf(container.pod, container.name, plan.pod.get());
  }
  const ledger::Layout& layout = *snapshot_->layout;
  container.mode = DecideMode(container, plan.held, plan.request_millis, policy_);
  if (!container.mode.own_cpus) container.mode.own_cpus = OwnCpusOf(layout, container);
  plan.wanted = DecideAssignment(layout, shared_, policy_, container, plan.held,
                                 DecideExclusiveCpus(machine(), plan.held, spec),
                                 LimitWithin(plan.pod.get(), spec, container.limit_millis));
  if (container.has_held_claim() && container.stored.unlimited &&
      !plan.wanted.resources.unlimited) {
    plan.wanted.resources.quota_micros =
        QuotaOfMillis(container.limit_millis, container.quota_period_micros);
  }
  plan.container = std::move(container);
  if (!policy_.requests_exclude_claims) plan.uncovered_cpus = UncoveredCpus(plan);
  return plan;
}

// Under a pod-level limit each container may have all of that as its own. Their cpusets stand in
// for the pod's quota too, so each counts only on what the others leave.
int64_t Planner::LimitWithin(const model::Pod* pod, const model::PodContainer* spec,
                             int64_t limit_millis) const {
  if (spec == nullptr || spec->runs_first || !pod->has_own_resources || pod->limit_millis == 0) {
    return limit_millis;
  }
  int64_t left = pod->limit_millis;
  for (const auto& [name, other] : pod->containers) {
    if (&other == spec || other.runs_first) continue;
    const int64_t claimed = MillisOf(CpusOf(grants_.PromisedTo(*pod, other)));
    left -= std::max(other.request_millis, policy_.requests_exclude_claims ? 0 : claimed);
  }
  return std::min(limit_millis, left);
}

bool Planner::HasAutoClaims(const model::ObjectRef& pod) const {
  return !ledger::AutoClaimsOf(snapshot_->ledger, pod).empty();
}

// What the containers of a pod that do not exist now will get. Init containers have had their turn,
// or count when it comes.
std::vector<ContainerPlan> Planner::PlanAbsent(const model::Pod& pod,
                                               const std::set<std::string_view>& present) const {
  std::vector<ContainerPlan> absent;
  for (const auto& [name, spec] : pod.containers) {
    if (spec.runs_first || present.contains(name)) continue;
    ContainerPlan& one = absent.emplace_back(
        ContainerPlan{.container = {.pod = pod.ref, .limit_millis = spec.limit_millis},
                      .held = grants_.PromisedTo(pod, spec)});
    if (one.held.empty()) one.held = grants_.AutomaticOf(pod.ref, name, &pod);
    one.container.mode = DecideMode(one.container, one.held, spec.request_millis, policy_);
    one.wanted = DecideAssignment(*snapshot_->layout, shared_, policy_, one.container, one.held,
                                  DecideExclusiveCpus(machine(), one.held, &spec),
                                  LimitWithin(&pod, &spec, spec.limit_millis));
  }
  return absent;
}

// Decides what the containers of one pod have in common: its limit, and the CPUs of its sandbox.
void Planner::PlanPod(std::vector<size_t> containers, NodePlan& plan) const {
  constexpr int64_t kNoLimit = int64_t{1} << 40;
  const ContainerPlan& first = plan.containers[containers.front()];
  std::vector<const ContainerPlan*> all;
  std::set<std::string_view> present;
  for (const size_t i : containers) {
    present.insert(all.emplace_back(&plan.containers[i])->container.name);
  }
  const std::vector<ContainerPlan> absent =
      first.pod ? PlanAbsent(*first.pod, present) : std::vector<ContainerPlan>();
  for (const ContainerPlan& one : absent) all.push_back(&one);

  PodPlan pod{.limit = first.pod ? PodPlan::Limit::kLifted : PodPlan::Limit::kUnknown};
  CpuSet cpus;
  bool sandboxed = false;
  bool has_claim = false;
  const auto rounding_of = [&](int64_t millis) {
    return QuotaOfMillis(1000 * model::CpusFor(millis) - millis,
                         first.container.quota_period_micros);
  };
  if (first.pod) {
    for (const auto& [name, spec] : first.pod->containers) {
      if (spec.runs_first && !spec.claims.empty()) {
        pod.greatest_raise_micros += rounding_of(spec.limit_millis);
      }
    }
  }
  for (const ContainerPlan* one : all) {
    const Container& container = one->container;
    cpus |= one->wanted.resources.cpus;
    sandboxed |= container.sandboxed;
    has_claim |= container.has_held_claim();
    pod.quota_micros = std::max(
        pod.quota_micros, QuotaOfMillis(container.pod_limit_millis, container.quota_period_micros));
    pod.raise_micros += rounding_of(one->wanted.bound_millis);
    if (container.mode.mixed == true) {
      pod.greatest_raise_micros += rounding_of(container.limit_millis);
    }
    if (one->wanted.resources.unlimited) {
      pod.exclusive |= one->wanted.resources.cpus;
    } else {
      pod.limit = PodPlan::Limit::kKept;
      pod.shared_limit_millis += container.limit_millis > 0 ? container.limit_millis : kNoLimit;
    }
  }
  if (sandboxed) {
    for (const size_t i : containers) {
      plan.containers[i].container.sandboxed = true;
      plan.containers[i].sandbox_cpus = cpus;
    }
  }
  pod.containers = std::move(containers);
  if (has_claim) plan.pods.push_back(std::move(pod));
}

NodePlan Planner::PlanNode(std::vector<Container> containers, const model::Pods& pods) const {
  NodePlan plan{.snapshot = snapshot_, .pool = shared_.pool};
  plan.containers.reserve(containers.size());
  for (Container& container : containers) {
    plan.containers.push_back(PlanContainer(std::move(container), pods));
  }
  std::ranges::stable_partition(plan.containers, &Held::empty, &ContainerPlan::held);
  plan.pool_request_millis = PoolRequestMillis(plan, policy_);
  std::map<std::string_view, std::vector<size_t>> by_pod_uid;
  for (size_t i = 0; i < plan.containers.size(); ++i) {
    by_pod_uid[plan.containers[i].container.pod.uid].push_back(i);
  }
  for (auto& [uid, indexes] : by_pod_uid) PlanPod(std::move(indexes), plan);
  for (const auto& [uid, claim] : snapshot_->ledger) {
    if (claim->automatic()) continue;
    if (IsUnused(*claim, pods)) plan.unused_claims.push_back(claim.get());
    if (MustLeaveMountsToNri(*claim, pods, snapshot_->layout->config)) {
      plan.blocking_claims.push_back(claim.get());
    }
  }
  return plan;
}

}  // namespace dra_cpu::plan
