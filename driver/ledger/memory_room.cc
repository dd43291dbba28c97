#include "driver/ledger/memory_room.h"

#include <algorithm>
#include <map>

#include "driver/base/status.h"

namespace dra_cpu::ledger {
namespace {

constexpr int64_t kMemoryGranule = int64_t{64} << 20;

model::Memory ExactMemory(const NumaNode& node, const Config& config) {
  model::Memory memory;
  int64_t ordinary = static_cast<int64_t>(node.memory_bytes.value_or(0)) - config.reserved_memory;
  for (const auto& [page_bytes, count] : node.huge_pages) {
    const auto bytes = static_cast<int64_t>(page_bytes * count);
    ordinary -= bytes;
    const auto* kind = std::ranges::find(model::kMemoryKinds, static_cast<int64_t>(page_bytes),
                                         &model::MemoryKind::page_bytes);
    if (kind != model::kMemoryKinds.end()) memory.bytes[kind - model::kMemoryKinds.begin()] = bytes;
  }
  memory.bytes[0] = std::max<int64_t>(ordinary, 0);
  return memory;
}

}  // namespace

model::Memory MemoryCapacity(const Machine& machine, const Config& config, const CpuSet& cpus) {
  model::Memory sum;
  for (const NumaNode& node : machine.numa_nodes) {
    if (!node.cpus.Intersects(cpus)) continue;
    model::Memory memory = ExactMemory(node, config);
    memory.bytes[0] -= memory.bytes[0] % kMemoryGranule;
    sum += memory;
  }
  return sum;
}

model::Memory HeldMemory(const model::Ledger& ledger, int numa_node) {
  model::Memory held;
  for (const auto& [uid, claim] : ledger) {
    for (const model::Grant& grant : claim->grants) {
      if (grant.holding.group == allocator::GroupId{allocator::Level::kNuma, numa_node})
        held += grant.memory;
    }
  }
  return held;
}

model::Memory MemoryShortage(const Machine& machine, const Config& config, int numa_node,
                             const model::Memory& wanted) {
  const auto node = std::ranges::find(machine.numa_nodes, numa_node, &NumaNode::id);
  if (node == machine.numa_nodes.end()) return wanted;
  model::Memory shortage = wanted - ExactMemory(*node, config);
  if (std::cmp_less_equal(shortage.bytes[0], MemoryDrift(node->memory_bytes.value_or(0))))
    shortage.bytes[0] = 0;
  return shortage;
}

absl::Status CheckMemoryFits(const Machine& machine, const Config& config,
                             const model::Ledger& ledger, const model::Claim& claim) {
  std::map<int, model::Memory> by_node;
  for (const model::Grant& grant : claim.grants) {
    if (!grant.memory.empty()) by_node[grant.holding.group.id] += grant.memory;
  }
  for (const auto& [id, wanted] : by_node) {
    const auto node = std::ranges::find(machine.numa_nodes, id, &NumaNode::id);
    const model::Memory has = node == machine.numa_nodes.end()
                                  ? model::Memory()
                                  : MemoryCapacity(machine, config, node->cpus);
    const std::string refusal =
        absl::StrFormat("cannot give %s from NUMA node %d", wanted.ToString(), id);
    const model::Memory alone = MemoryShortage(machine, config, id, wanted);
    if (!alone.empty()) {
      return Invalid("%s: it has %s; request less, or add %s", refusal, has.ToString(),
                     alone.ToString());
    }
    model::Memory all = HeldMemory(ledger, id);
    const model::Memory left = has - all;
    all += wanted;
    // A kind that the claim does not ask for may be short, as when huge pages were taken away.
    if (wanted - MemoryShortage(machine, config, id, all) != wanted) {
      return absl::ResourceExhaustedError(
          absl::StrFormat("%s: other claims leave %s", refusal, left.ToString()));
    }
  }
  return absl::OkStatus();
}

}  // namespace dra_cpu::ledger
