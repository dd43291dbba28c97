#include "driver/publish/slices/devices.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "driver/base/names.h"
#include "driver/base/quantity.h"
#include "driver/ledger/memory_room.h"
#include "driver/model/device_identity.h"
#include "driver/model/device_name.h"
#include "driver/publish/slices/budgets.h"
#include "driver/publish/slices/device_memory.h"
#include "driver/publish/slices/external.h"
#include "topology/numa.h"

namespace dra_cpu::slices {
namespace {

// The API's limits for one device. Its capacities count against the first.
constexpr size_t kMaxAttributes = 32 - 1 - model::kMemoryKinds.size();
constexpr size_t kMaxAttributeValues = 48;

constexpr char kPcieRoot[] = "resource.kubernetes.io/pcieRoot";
constexpr char kBudgetGroup[] = "dra.cpu/budgetGroup";

// The server refuses a range whose min + step exceeds the capacity, and a listed value that does.
Json RequestPolicy(int capacity, int step) {
  const std::string one_step = std::to_string(step);
  Json policy = {{"default", one_step}};
  if (capacity >= 2 * step) {
    policy["validRange"] = {{"min", one_step}, {"step", one_step}};
  } else if (capacity >= step) {
    policy["validValues"] = Json::array({one_step});
  }
  return policy;
}

// A request that does not name it takes none.
Json MemoryCapacityEntry(const model::MemoryKind& kind, int64_t bytes) {
  Json policy = {{"default", "0"}};
  if (bytes > 0) policy["validRange"]["min"] = "0";
  if (bytes > 0 && kind.page_bytes > 0) policy["validRange"]["step"] = FormatBytes(kind.page_bytes);
  return {{"value", FormatBytes(bytes)}, {"requestPolicy", std::move(policy)}};
}

// Every device has the memory of the NUMA nodes under its `cpus`: a charge repeats its request's
// amounts, and Kubernetes 1.34 checks them against the first device of the slice too.
Json SharedDevice(const ledger::Layout& layout, std::string name, Json attributes,
                  const CpuSet& cpus, int capacity) {
  Json device;
  device["name"] = std::move(name);
  device["allowMultipleAllocations"] = true;
  device["attributes"] = std::move(attributes);
  device["capacity"][kCpuCapacity] = {
      {"value", std::to_string(capacity)},
      {"requestPolicy", RequestPolicy(capacity, layout.allocator.step())}};
  const model::Memory memory = ledger::MemoryCapacity(layout.machine, layout.config, cpus);
  for (size_t i = 0; i < memory.bytes.size(); ++i) {
    const model::MemoryKind& kind = model::kMemoryKinds[i];
    device["capacity"][kind.capacity] = MemoryCapacityEntry(kind, memory.bytes[i]);
  }
  return device;
}

// Takes `room` attributes at most. Where the whole mask would not fit, its zero words are left out,
// and where that is not enough, all of it.
Json MaskAttributes(const CpuSet& cpus, int width, size_t room, std::set<std::string>& notes) {
  std::string digits = cpus.ToMask(width).substr(2);
  const bool sparse = digits.size() > room * kMaxStringSize;
  Json words = Json::object();
  for (int index = 0; !digits.empty(); ++index) {
    const size_t start = digits.size() - std::min(digits.size(), kMaxStringSize);
    if (!sparse || digits.find_first_not_of('0', start) != std::string::npos) {
      words[absl::StrFormat("dra.cpu/cpuMask%d", index)]["string"] = digits.substr(start);
    }
    digits.resize(start);
  }
  if (sparse) {
    notes.insert(
        "this machine's CPU masks exceed a device's attributes: zero words are left out, "
        "and the widest devices may have no mask");
  }
  return words.size() <= room ? words : Json::object();
}

void AddPcieRoots(const Machine& machine, const CpuSet& grantable, const Features& features,
                  Json& attributes, std::set<std::string>& notes) {
  std::set<std::string> roots;
  for (const Socket& socket : machine.sockets) {
    if (!socket.cpus.Intersects(grantable)) continue;
    roots.insert(socket.pcie_roots.begin(), socket.pcie_roots.end());
  }
  if (roots.empty()) return;
  // Not every scheduler that accepts a list can match one, so a single root is never in one.
  if (roots.size() == 1) {
    attributes[kPcieRoot]["string"] = *roots.begin();
  } else if (features.list_attributes && attributes.size() + roots.size() <= kMaxAttributeValues) {
    attributes[kPcieRoot]["strings"] = roots;
  } else {
    notes.insert(absl::StrFormat(
        "devices with several PCIe roots have no %s: %s; match on numaNode instead", kPcieRoot,
        features.list_attributes ? "the list would exceed the API's limit"
                                 : "that needs the DRAListTypeAttributes feature gate"));
  }
}

// KEP-5517 renamed the field after 1.36. Each version drops the one that it does not know.
void AddNodeAllocatableMapping(Json& device) {
  device["nodeAllocatableResourceMappings"]["cpu"]["capacityKey"] = kCpuCapacity;
  device["nodeAllocatableResources"]["cpu"]["mapping"] = {{"capacityKey", kCpuCapacity},
                                                          {"capacityMultiplier", "1"}};
}

Json BudgetDevice(const ledger::Layout& layout, std::string name, const char* level,
                  const CpuSet& cpus, int count) {
  return SharedDevice(layout, std::move(name), {{"dra.cpu/level", {{"string", level}}}}, cpus,
                      count - count % layout.allocator.step());
}

// No claim is charged for the `automatic` CPUs, so the budgets leave them out.
std::vector<Json> BudgetDevices(const ledger::Layout& layout, const CpuSet& automatic) {
  const std::vector<allocator::Group>& groups = layout.allocator.groups();
  std::vector<Json> devices;
  devices.push_back(BudgetDevice(layout, "budgetmachine", "machine-budget", groups.front().cpus,
                                 groups.front().grantable.size() - automatic.size()));
  for (const BudgetGroup& group : BudgetGroups(groups)) {
    devices.push_back(BudgetDevice(layout, absl::StrFormat("budgetgroup%03d", group.id),
                                   "group-budget", group.cpus,
                                   group.grantable - automatic.CountCommon(group.cpus)));
    devices.back()["attributes"][kBudgetGroup]["int"] = group.id;
  }
  return devices;
}

// CPUs that were allocated from no device of ours: those of automatic claims, and some adopted
// ones. The scheduler does not subtract them, so the capacity must leave them out.
bool IsUncounted(const model::Claim& claim, const model::Grant& grant) {
  return claim.automatic() || (claim.adopted && grant.share_id.empty());
}

CpuSet AutomaticCpus(const model::Ledger& ledger) {
  CpuSet cpus;
  for (const auto& [uid, claim] : ledger) {
    if (claim->automatic()) cpus |= claim->cpus();
  }
  return cpus;
}

int UncountedCpus(const model::Ledger& ledger, const allocator::GroupId& group) {
  int count = 0;
  for (const auto& [uid, claim] : ledger) {
    for (const model::Grant& grant : claim->grants) {
      if (IsUncounted(*claim, grant) && grant.holding.group == group)
        count += grant.holding.cpus.size();
    }
  }
  return count;
}

// With one level the scheduler's own count is exact, so capacity need not follow claims. That holds
// once the claims that it does not count have ended, and those of former levels.
bool HasFixedCapacity(const ledger::Snapshot& snapshot) {
  const std::set<allocator::Level> levels = PublishedLevels(snapshot.layout->config);
  if (levels.size() > 1) return false;
  for (const auto& [uid, claim] : snapshot.ledger) {
    for (const model::Grant& grant : claim->grants) {
      if (IsUncounted(*claim, grant) || !levels.contains(grant.holding.group.level)) return false;
    }
  }
  return true;
}

// What tells the machine's NUMA nodes apart. An empty list is published too, since a selector that
// reads a missing attribute aborts scheduling.
Json NumaKindAttributes(const Machine& machine, std::set<std::string>& notes) {
  const DeviceMemory device_memory = DeviceMemoryOf(machine);
  Json attributes = Json::object();
  const auto add_list = [&](const char* name, const CpuSet& ids) {
    if (ids.ToString().size() <= kMaxStringSize) {
      attributes[name]["string"] = ids.ToString();
    } else {
      notes.insert(absl::StrFormat("%s is left out: an attribute holds only %d characters", name,
                                   kMaxStringSize));
    }
  };
  add_list("dra.cpu/eligibleNUMANodes", NodesOf(machine, machine.online));
  add_list("dra.cpu/deviceMemoryNUMANodes", device_memory.nodes);
  if (device_memory.bytes > 0) attributes["dra.cpu/deviceMemoryBytes"]["int"] = device_memory.bytes;
  return attributes;
}

// Without a machine device, device memory would not show at all, so the widest level stands in.
bool DescribesMachine(const ledger::Layout& layout, allocator::Level level) {
  using enum allocator::Level;
  const std::set<allocator::Level> levels = PublishedLevels(layout.config);
  if (levels.contains(kMachine)) return level == kMachine;
  return level == (levels.contains(kSocket) ? kSocket : kNuma) &&
         !DeviceMemoryOf(layout.machine).nodes.empty();
}

Json CpuAttributes(const ledger::Layout& layout, const allocator::Group& group,
                   const std::vector<BudgetGroup>& budgets, const CpuSet& automatic,
                   std::set<std::string>& notes) {
  const Machine& machine = layout.machine;
  const int threads_per_core = ThreadsPerCore(machine);
  Json attributes = model::IdentityAttributes(machine, group.id);
  attributes["dra.cpu/numCPUs"]["int"] = group.grantable.size();
  attributes["dra.cpu/smtEnabled"]["bool"] = threads_per_core > 1;
  attributes["dra.cpu/threadsPerCore"]["int"] = threads_per_core;
  int cpus_per_l3 = 0;
  for (const CpuSet& cache : machine.l3_groups) {
    if (cache.Intersects(group.cpus)) cpus_per_l3 = std::max(cpus_per_l3, cache.size());
  }
  attributes["dra.cpu/cpusPerL3"]["int"] = cpus_per_l3;
  attributes["dra.cpu/numPerformanceCPUs"]["int"] =
      group.grantable.CountCommon(machine.core_types.front());
  if (const int count = automatic.CountCommon(group.cpus); count > 0) {
    attributes["dra.cpu/numAutomaticCPUs"]["int"] = count;
  }
  if (layout.config.tuning.enabled) attributes["dra.cpu/quiet"]["bool"] = true;
  attributes["dra.cpu/numIsolatedCPUs"]["int"] = group.grantable.CountCommon(machine.isolated);
  if (layout.config.group_by != allocator::Level::kNuma) {
    attributes["dra.cpu/defaultLevel"]["string"] = model::LevelName(layout.config.group_by);
  }
  for (const BudgetGroup& budget : budgets) {
    if (group.id.level != allocator::Level::kMachine && budget.cpus.Intersects(group.cpus)) {
      attributes[kBudgetGroup]["int"] = budget.id;
    }
  }
  if (DescribesMachine(layout, group.id.level))
    attributes.update(NumaKindAttributes(machine, notes));
  const size_t room = kMaxAttributes - attributes.size() - 1;  // One is kept for the PCIe roots.
  attributes.update(MaskAttributes(group.cpus, machine.mask_width, room, notes));
  return attributes;
}

}  // namespace

Devices MakeDevices(const ledger::Snapshot& snapshot, const Features& features) {
  const ledger::Layout& layout = *snapshot.layout;
  const allocator::Allocator& allocator = layout.allocator;
  const std::vector<allocator::Group>& groups = allocator.groups();
  const std::set<allocator::Level> levels = PublishedLevels(layout.config);
  const bool external = layout.config.chooser == CpuChooser::kExternal;
  const std::vector<allocator::Capacity> capacities = allocator.Capacities(
      HasFixedCapacity(snapshot) ? std::vector<allocator::Holding>() : Holdings(snapshot));
  const std::vector<BudgetGroup> budgets = BudgetGroups(groups);

  const CpuSet automatic = AutomaticCpus(snapshot.ledger) & groups.front().grantable;

  Devices devices;
  if (std::string warning = LayoutWarning(layout); !warning.empty()) {
    devices.notes.insert(std::move(warning));
  }
  for (size_t i = 0; i < groups.size(); ++i) {
    const allocator::Group& group = groups[i];
    if (!levels.contains(group.id.level) || (external && group.grantable.empty())) continue;
    const int counted = capacities[i].held - UncountedCpus(snapshot.ledger, group.id);
    Json device =
        external ? ExternalDevice(layout.machine, group)
                 : SharedDevice(layout, model::DeviceName(group.id),
                                CpuAttributes(layout, group, budgets, automatic, devices.notes),
                                group.cpus, counted + capacities[i].headroom);
    AddPcieRoots(layout.machine, group.grantable, features, device["attributes"], devices.notes);
    if (features.node_allocatable_mapping) AddNodeAllocatableMapping(device);
    devices.cpus.push_back(std::move(device));
  }
  if (external) return devices;

  if (PublishesBudgets(layout.config)) devices.budgets = BudgetDevices(layout, automatic);
  // The quota's meter takes a step of it for each claim, and it must still pass any request.
  devices.anchor = BudgetDevice(layout, "budgetanchor", "anchor", groups.front().cpus,
                                2 * groups.front().grantable.size());
  const bool shares_slice = devices.cpus.size() + devices.budgets.size() > 1;
  if (shares_slice && !levels.contains(allocator::Level::kMachine)) {
    devices.cpus.insert(devices.cpus.begin(), devices.anchor);
  } else if (!devices.budgets.empty()) {
    devices.budgets.push_back(devices.anchor);  // For the quota's meter.
  }
  return devices;
}

}  // namespace dra_cpu::slices
