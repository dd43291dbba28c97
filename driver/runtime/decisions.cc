#include "driver/runtime/decisions.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/runtime/version.h"
#include "driver/state/variables.h"
#include "topology/numa.h"

namespace dra_cpu::runtime {
namespace {

// The least by which a request must exceed the claimed CPUs to ask for shared ones.
constexpr int64_t kMixedMarginMillis = 10;

// CPU shares stop growing here, so a request that reads as this much may be any larger one.
constexpr int64_t kLargestVisibleRequestMillis = 256'000;

int64_t MillisOf(const CpuSet& cpus) { return int64_t{1000} * cpus.size(); }

CpuSet GrantedCpus(const Held& held) {
  CpuSet cpus;
  for (const HeldGrant& one : held) cpus |= one.grant->holding.cpus;
  return cpus;
}

bool AnySays(const Held& held, state::Sharing sharing) {
  return std::ranges::any_of(held, [&](const auto& one) { return one.grant->sharing == sharing; });
}

bool WantsLocalMemory(const Held& held) {
  return std::ranges::any_of(held, [](const auto& one) { return one.grant->local_memory; });
}

bool IsMixed(const Container& container, const Held& held) {
  if (AnySays(held, state::Sharing::kNever)) return false;
  if (container.marks.mixed) return *container.marks.mixed;
  if (AnySays(held, state::Sharing::kAlways)) return true;
  const CpuSet granted = GrantedCpus(held);
  // It is unmarked and already pinned, by another driver or by a repair. That decision stands.
  if (container.phase != Phase::kCreating && *container.stored.cpus == granted) return false;
  return container.request_millis >= MillisOf(granted) + kMixedMarginMillis;
}

// Even a limit equal to the number of CPUs throttles now and then: quota is handed out in slices.
bool CanThrottle(int64_t limit_millis, const Split& split) {
  return limit_millis > 0 && limit_millis <= MillisOf(split.exclusive | *split.shared);
}

std::string ThrottleWarning(const Container& container, const Split& split) {
  if (container.limit_millis == 0) return "";  // Then the pod has no limit either.
  if (!split.shared->empty()) {
    if (!CanThrottle(container.limit_millis, split)) return "";
    return absl::StrFormat(
        "container %s has a CPU limit of %dm, which counts its exclusive and shared CPUs together, "
        "so busy helper threads can throttle the pinned ones; remove the limit",
        container.name, container.limit_millis);
  }
  if (!CanThrottle(container.pod.limit_millis, split)) return "";
  return absl::StrFormat(
      "the CPU limit of container %s is lifted, but its pod's limit of %dm is not, and can "
      "throttle its %d exclusive CPUs; remove the container's CPU limit",
      container.name, container.pod.limit_millis, split.exclusive.size());
}

}  // namespace

MixedSharedSet ResolveSharedSet(MixedSharedSet configured, std::string_view kernel_release) {
  if (configured != MixedSharedSet::kAuto) return configured;
  return KeepsThreadAffinity(kernel_release) ? MixedSharedSet::kPool : MixedSharedSet::kFloor;
}

SharedCpus DecideSharedCpus(const state::Layout& layout, const CpuSet& taken,
                            MixedSharedSet mixed) {
  // A claim can only cover the floor after CPUs went offline or the configuration changed.
  CpuSet pool = layout.shareable - taken;
  if (pool.empty()) pool = layout.floor;
  const CpuSet floor = layout.floor & pool;
  return {.pool = pool,
          .for_mixed = mixed == MixedSharedSet::kFloor && !floor.empty() ? floor : pool};
}

Marks DecideMarks(const Container& container, const Held& held) {
  if (held.empty()) return container.marks;
  return {.mixed = IsMixed(container, held),
          .narrowed_memory = container.marks.narrowed_memory || WantsLocalMemory(held)};
}

Assignment DecideAssignment(const Machine& machine, const SharedCpus& shared, const Held& held,
                            const Marks& marks) {
  Split split{.exclusive = GrantedCpus(held) & machine.online};
  Resources resources;
  if (split.exclusive.empty()) {
    resources.cpus = split.shared = shared.pool;
  } else {
    if (marks.mixed.value_or(false)) split.shared = *shared.for_mixed - split.exclusive;
    resources = {.cpus = split.exclusive | *split.shared, .unlimited = split.shared->empty()};
  }
  if (WantsLocalMemory(held)) resources.mems = MemoryNodesOf(machine, split.exclusive);
  if (resources.mems.empty() && marks.narrowed_memory) resources.mems = AllMemoryNodes(machine);
  return {.split = std::move(split), .resources = std::move(resources)};
}

bool Satisfies(const Resources& actual, const Resources& wanted) {
  return actual.cpus == wanted.cpus && (wanted.mems.empty() || actual.mems == wanted.mems) &&
         (actual.unlimited || !wanted.unlimited);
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

std::map<std::string, std::string> DecideVariables(const Machine& machine, const Held& held,
                                                   const Split& split) {
  std::map<std::string, CpuSet> cpus_by_claim_uid;
  for (const HeldGrant& one : held) {
    cpus_by_claim_uid[one.claim->ref.uid] |= one.grant->holding.cpus & machine.online;
  }
  auto variables = state::CpuVariables(machine, cpus_by_claim_uid);
  if (!split.shared->empty()) variables[kSharedCpusetVariable] = split.shared->ToString();
  variables["DRA_DPDK_LCORES"] = LcoreMap(split);
  return variables;
}

std::string LcoreMap(const Split& split) {
  std::vector<std::string> lcores;
  if (!split.shared->empty()) lcores.push_back("0@(" + split.shared->ToString() + ")");
  for (const int cpu : split.exclusive) {
    lcores.push_back(absl::StrFormat("%d@%d", lcores.size(), cpu));
  }
  return absl::StrJoin(lcores, ",");
}

std::vector<PodWarning> DecideWarnings(const Container& container, const Split& split) {
  std::vector<PodWarning> warnings;
  if (split.exclusive.empty()) return warnings;
  if (std::string message = ThrottleWarning(container, split); !message.empty()) {
    warnings.push_back({"CPULimitThrottles", std::move(message)});
  }
  if (container.request_millis <
      std::min(MillisOf(split.exclusive), kLargestVisibleRequestMillis)) {
    warnings.push_back(
        {"CPURequestBelowClaim",
         absl::StrFormat("container %s requests %dm of CPU but holds %d exclusive CPUs, so the "
                         "scheduler overfills the node's shared CPUs; request at least %d",
                         container.name, container.request_millis, split.exclusive.size(),
                         split.exclusive.size())});
  }
  return warnings;
}

}  // namespace dra_cpu::runtime
