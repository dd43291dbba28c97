// The wanted state of the node, as a value.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "driver/ledger/layout.h"
#include "driver/model/pod.h"
#include "driver/plan/assignment.h"
#include "driver/plan/container.h"
#include "driver/plan/holdings.h"

namespace dra_cpu::plan {

struct ContainerPlan {
  Container container;                               // With its mode settled.
  std::shared_ptr<const model::Pod> pod;             // Null if the daemon cannot read it.
  std::shared_ptr<const ledger::Snapshot> snapshot;  // What the grants below point into.
  Held held;
  Held undelivered;  // Its pod's spec gives it these, but it lacks their tokens.
  int64_t request_millis = 0;
  int uncovered_cpus = 0;  // Unless 0: it takes this many CPUs from the node, and requests fewer.
  Assignment wanted;
  CpuSet sandbox_cpus;  // Only in a NodePlan, and if it is sandboxed: those of its whole pod.

  bool running() const { return container.phase == Phase::kRunning; }
  bool ending() const { return pod ? pod->ending() : container.pod_gone; }

  // Whether the runtime may be asked to update it. CRI-O stalls the node if a container begins to
  // stop during its update, and a sandbox's runtime would change nothing on the host.
  bool takes_updates() const { return running() && !ending() && !container.sandboxed; }

  // What the kernel is to let it run on.
  const CpuSet& cpus() const { return sandbox_cpus.empty() ? wanted.resources.cpus : sandbox_cpus; }

  // It was created with a ResourceClaim that the ledger no longer has.
  bool lost_claim() const {
    return container.mode.mixed.has_value() && !container.mode.automatic && held.empty();
  }

  // Whether the runtime's stored spec needs no update.
  bool stored_as_wanted() const;
};

// The CPU limit of a pod that has a claim, or had one. The kubelet sets it on the pod's cgroup.
struct PodPlan {
  enum class Limit {
    kKept,     // Something in it runs on shared CPUs, or will.
    kLifted,   // Its cpusets bound all of it.
    kUnknown,  // Its spec cannot be read, and all that runs is exclusive.
  };

  std::vector<size_t> containers;  // Indexes into the node's. Never empty.
  Limit limit = Limit::kKept;
  int64_t quota_micros = 0;  // The kubelet's; 0 if it sets none.
  CpuSet exclusive;          // Those of its containers whose own limit is lifted.

  // A limit that is kept rises by as much as the shared parts of its containers are rounded up.
  int64_t raise_micros = 0;
  int64_t greatest_raise_micros = 0;  // The most by which it can have been raised so far.
  // The most that its other containers can use, by their own limits.
  int64_t shared_limit_millis = 0;
};

struct NodePlan {
  std::shared_ptr<const ledger::Snapshot> snapshot;
  CpuSet pool;
  int64_t pool_request_millis = 0;  // The CPU requests of the containers on it.

  // Those that have not stopped. Holders come last, so that in this order the others have left the
  // CPUs that a holder moves to.
  std::vector<ContainerPlan> containers;
  std::vector<PodPlan> pods;
  bool complete = false;  // False while the runtime may have containers that are not listed.
  std::shared_ptr<const model::Pods> known_pods = std::make_shared<const model::Pods>();

  // Prepared claims that no container of their pods names.
  std::vector<const model::Claim*> unused_claims;

  // Those whose CDI spec has mounts that would stop a pod which was not known at their Prepare.
  std::vector<const model::Claim*> blocking_claims;

  // The UIDs of the claims that are known to have no container.
  std::set<std::string> IdleClaims() const;
};

// Plans against one snapshot. Immutable, so threads share it freely.
class Planner {
 public:
  Planner(std::shared_ptr<const ledger::Snapshot> snapshot, Policy policy);

  // Costs the same however many other containers there are.
  ContainerPlan PlanContainer(Container container, const model::Pods& pods) const;

  NodePlan PlanNode(std::vector<Container> containers, const model::Pods& pods) const;

  bool HasAutoClaims(const model::ObjectRef& pod) const;

  const Machine& machine() const { return snapshot_->layout->machine; }

 private:
  int64_t LimitWithin(const model::Pod* pod, const model::PodContainer* spec,
                      int64_t limit_millis) const;
  std::vector<ContainerPlan> PlanAbsent(const model::Pod& pod,
                                        const std::set<std::string_view>& present) const;
  void PlanPod(std::vector<size_t> containers, NodePlan& plan) const;

  const std::shared_ptr<const ledger::Snapshot> snapshot_;
  const Policy policy_;
  const SharedCpus shared_;
  const GrantIndex grants_;
};

}  // namespace dra_cpu::plan
