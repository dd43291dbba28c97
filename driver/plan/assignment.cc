#include "driver/plan/assignment.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "driver/model/mixed.h"
#include "topology/numa.h"

namespace dra_cpu::plan {
namespace {

// Before Linux 6.2, each change of a cpuset resets the affinity of the threads in it.
bool KeepsThreadAffinity(std::string_view kernel_release) {
  std::pair<int, int> version;
  const char* begin = kernel_release.data();
  const char* end = begin + kernel_release.size();
  const char* dot = std::from_chars(begin, end, version.first).ptr;
  if (dot != end && *dot == '.') std::from_chars(dot + 1, end, version.second);
  return version >= std::pair(6, 2);
}

// The part of a container's request and limit that is for its claims.
int64_t MillisForClaims(const Held& held, const Policy& policy) {
  return policy.requests_exclude_claims ? 0 : MillisOf(CpusOf(held));
}

bool WantsLocalMemory(const Held& held) {
  return std::ranges::any_of(held, [](const auto& one) { return one.grant->options.local_memory; });
}

// A container holds either automatic claims or ResourceClaims.
bool IsAutomatic(const Held& held) { return !held.empty() && held.front().claim->automatic(); }

bool IsMixed(const Container& container, const Held& held, int64_t request_millis,
             const Policy& policy) {
  model::Sharing sharing = model::Sharing::kAuto;
  for (const HeldGrant& one : held) sharing = Combined(sharing, one.grant->options.sharing);
  if (container.mode.mixed && sharing != model::Sharing::kNever) return *container.mode.mixed;
  // If it is pinned already, by another driver or by a repair, that decision stands.
  const bool pinned = container.phase == Phase::kRunning && !container.stored.cpus.empty() &&
                      CpusOf(held).Contains(container.stored.cpus);
  return AsksForSharedCpus(
      sharing, pinned || IsAutomatic(held) ? 0 : request_millis - MillisForClaims(held, policy));
}

// `count` shared CPUs for a container with a limit. At least one is floor, so that a thread which
// is bound to them never loses them all. Those for a limit above its request can go to claims.
CpuSet BoundedSharedCpus(const ledger::Layout& layout, const SharedCpus& shared, const Held& held,
                         int64_t count) {
  CpuSet cpus;
  const auto fill = [&](const CpuSet& from, int64_t up_to) {
    for (const int cpu : from) {
      if (cpus.size() >= up_to) break;
      cpus.Add(cpu);
    }
  };
  const CpuSet local = model::WholeNodesOf(layout.machine, CpusOf(held));
  for (const HeldGrant& one : held) fill(one.grant->shared_part.cpus & shared.pool, count);
  fill(layout.fixed_floor & shared.pool & local, 1);
  fill(layout.fixed_floor & shared.pool, 1);
  fill(shared.for_mixed & local, count);
  fill(shared.for_mixed, count);
  return cpus;
}

CpuSet FirstCores(const Machine& machine, const CpuSet& cpus, int64_t count) {
  CpuSet first;
  for (const CpuSet& core : machine.cores) {
    for (const int cpu : core& cpus) {
      if (count-- > 0) first.Add(cpu);
    }
  }
  return first;
}

CpuSet CpusWithoutClaim(const ledger::Layout& layout, const SharedCpus& shared,
                        const Policy& policy, const Container& container) {
  CpuSet cpus = container.mode.own_cpus.value_or(CpuSet()) & shared.reserved;
  if (cpus.empty() && layout.config.reserved_namespaces.contains(container.pod.name_space)) {
    cpus = shared.reserved;
  }
  if (!cpus.empty()) return cpus;
  // Every container's start waits for the daemon, so it has a way out of a crowded pool.
  const bool is_daemon = !policy.own_pod_uid.empty() && container.pod.uid == policy.own_pod_uid;
  return is_daemon ? shared.pool | shared.reserved : shared.pool;
}

}  // namespace

Policy PolicyOf(const Config& config, std::string_view kernel_release, std::string own_pod_uid) {
  const MixedSharedSet set = config.mixed_shared_set;
  return {.mixed_on_floor = set == MixedSharedSet::kAuto ? !KeepsThreadAffinity(kernel_release)
                                                         : set == MixedSharedSet::kFloor,
          .requests_exclude_claims = config.publish_node_allocatable_mapping,
          .own_pod_uid = std::move(own_pod_uid)};
}

SharedCpus DecideSharedCpus(const ledger::Snapshot& snapshot, const Policy& policy) {
  const ledger::Layout& layout = *snapshot.layout;
  const CpuSet claimed = ledger::ClaimedCpus(snapshot);
  // A claim can only cover the floor after CPUs went offline or the configuration changed.
  CpuSet pool = layout.shareable - claimed;
  if (pool.empty()) pool = layout.floor;
  const CpuSet floor = layout.fixed_floor & pool;
  CpuSet lent;
  for (const auto& [uid, claim] : snapshot.ledger) {
    for (const model::Grant& grant : claim->grants) {
      if (grant.options.lend) lent |= CpusInUse(layout.machine, grant);
    }
  }
  lent &= layout.shareable;  // The kernel would never move a borrower off isolated CPUs.
  return {.pool = pool,
          .for_mixed = policy.mixed_on_floor && !floor.empty() ? floor : pool,
          .lent = lent,
          .reserved = layout.reserved - layout.off_limits - claimed};
}

Mode DecideMode(const Container& container, const Held& held, int64_t request_millis,
                const Policy& policy) {
  if (held.empty()) return container.mode;
  return {.mixed = IsMixed(container, held, request_millis, policy),
          .narrowed_memory = container.mode.narrowed_memory || WantsLocalMemory(held),
          .own_cpus = CpuSet(),
          .automatic = IsAutomatic(held)};
}

CpuSet OwnCpusOf(const ledger::Layout& layout, const Container& container) {
  const CpuSet online = container.stored.cpus & layout.machine.online;
  return layout.reserved.Contains(online) ? online : CpuSet();
}

// As under the kubelet's static policy, an init container borrows the CPUs of those that follow it.
// They may be more than it requests.
CpuSet DecideExclusiveCpus(const Machine& machine, const Held& held,
                           const model::PodContainer* spec) {
  CpuSet cpus;
  for (const HeldGrant& one : held) cpus |= CpusInUse(machine, *one.grant) & machine.online;
  const bool borrows = spec != nullptr && spec->runs_first && IsAutomatic(held);
  return borrows ? FirstCores(machine, cpus, spec->request_millis / 1000) : cpus;
}

Assignment DecideAssignment(const ledger::Layout& layout, const SharedCpus& shared,
                            const Policy& policy, const Container& container, const Held& held,
                            CpuSet exclusive, int64_t limit_millis) {
  const Machine& machine = layout.machine;
  const Mode& mode = container.mode;
  Split split{.exclusive = std::move(exclusive)};
  CpuSet borrowed;
  int64_t bound_millis = 0;
  if (split.exclusive.empty()) {
    split.shared = CpusWithoutClaim(layout, shared, policy, container);
    if (container.best_effort() && split.shared == shared.pool) borrowed = shared.lent;
  } else if (mode.mixed.value_or(false)) {
    // With no remainder, even one shared CPU would take it a whole CPU past its limit.
    const int64_t remainder = limit_millis - MillisForClaims(held, policy);
    if (remainder > 0 && !container.sandboxed && !container.predates_shared_parts()) {
      split.shared = BoundedSharedCpus(layout, shared, held, model::CpusFor(remainder));
      bound_millis = MillisOf(split.exclusive) + remainder;
    } else {
      split.shared = shared.for_mixed;
    }
    split.shared -= split.exclusive;
  }
  Resources resources{.cpus = split.exclusive | split.shared | borrowed,
                      .unlimited = split.shared.empty() || bound_millis > 0};
  if (WantsLocalMemory(held)) resources.mems = MemoryNodesOf(machine, split.exclusive);
  if (resources.mems.empty() && mode.narrowed_memory) resources.mems = AllMemoryNodes(machine);
  return {.split = std::move(split),
          .borrowed = std::move(borrowed),
          .resources = std::move(resources),
          .bound_millis = bound_millis};
}

CpuSet AllMemoryNodes(const Machine& machine) {
  CpuSet nodes;
  for (const NumaNode& node : machine.numa_nodes) {
    if (node.kind == NodeKind::kCpuMemory || node.kind == NodeKind::kDeviceMemory) {
      nodes.Add(node.id);
    }
  }
  return nodes;
}

}  // namespace dra_cpu::plan
