#include "driver/cluster/capacity.h"

#include <algorithm>
#include <map>

#include "driver/base/names.h"
#include "driver/base/quantity.h"
#include "driver/base/status.h"
#include "driver/cluster/listing.h"
#include "driver/model/device_name.h"
#include "driver/model/qualified_name.h"
#include "topology/cpu_set.h"

namespace dra_cpu::cluster {
namespace {

constexpr int64_t kMostCpusBelieved = 1'000'000'000;  // Keeps sums from overflowing.
constexpr int kCpusPerMaskAttribute = 256;

struct PoolDevice {
  std::string level;  // Empty for dra-driver-cpu's devices, and under `allocator: external`.
  std::optional<int64_t> group;
  std::optional<int64_t> numa_node;
  CpuSet cpus;
  int64_t total = 0;
  int64_t capacity = 0;
  int64_t allocated = 0;
  int64_t unprepared = 0;  // Of those.
  int64_t automatic = 0;   // Its CPUs that automatic claims hold, at any level.
  model::Memory memory;
  model::Memory allocated_memory;
};

struct PublishedPool {
  std::string node;
  int64_t generation = -1;
  int64_t missing_slices = 0;
  bool has_budgets = false;
  bool offers_quiet = false;
  std::string default_level = "numa";  // What class dra.cpu means.
  std::map<std::string, PoolDevice> devices;
  CpuSet prepared;
  std::string device_memory_nodes;
  int64_t device_memory_bytes = 0;
};

// Devices that draw on the same CPUs, and how many of those are left.
struct SharedRegion {
  std::vector<const PoolDevice*> members;
  int64_t left = 0;

  bool Has(const PoolDevice& device) const { return std::ranges::count(members, &device) != 0; }
};

bool IsCpuLevel(const std::string& level) {
  return level == "machine" || level == "socket" || level == "numa";
}

// A name in the driver's own domain may be published with or without it.
const Json& DomainMember(const Json& map, const std::string& name) {
  return model::QualifiedMember(map, absl::StrFormat("%s/%s", kDriverName, name));
}

CpuSet MaskOfDevice(const Json& attributes) {
  CpuSet cpus;
  // On the largest machines, the words that are zero are left out.
  constexpr int kMaxParts = 32;
  for (int part = 0; part < kMaxParts; ++part) {
    const std::string mask =
        TextAt(DomainMember(attributes, absl::StrFormat("cpuMask%d", part)), "string");
    if (mask.empty()) continue;
    for (const int cpu : CpuSet::ParseMask(mask).value_or(CpuSet())) {
      cpus.Add(part * kCpusPerMaskAttribute + cpu);
    }
  }
  return cpus;
}

PoolDevice ReadPoolDevice(const Json& device) {
  const Json& attributes = At(device, "attributes");
  // Without a capacity, it is one of dra-driver-cpu's single CPUs.
  const int64_t capacity =
      WholeCpus(At(DomainMember(At(device, "capacity"), "cpu"), "value")).value_or(1);
  const int64_t total = IntegerAt(DomainMember(attributes, "numCPUs"), "int").value_or(capacity);
  Json amounts;
  for (const auto& entry : At(device, "capacity").items())
    amounts[entry.key()] = At(entry.value(), "value");
  return {.level = TextAt(DomainMember(attributes, "level"), "string"),
          .group = IntegerAt(DomainMember(attributes, "budgetGroup"), "int"),
          .numa_node = IntegerAt(DomainMember(attributes, "numaNodeID"), "int"),
          .cpus = MaskOfDevice(attributes),
          .total = std::clamp<int64_t>(total, 0, kMostCpusBelieved),
          .capacity = capacity,
          .automatic = std::clamp<int64_t>(
              IntegerAt(DomainMember(attributes, "numAutomaticCPUs"), "int").value_or(0), 0,
              kMostCpusBelieved),
          .memory = model::Memory::Read(amounts)};
}

void ReadDeviceMemory(const Json& attributes, PublishedPool& pool) {
  const Json& nodes = DomainMember(attributes, "deviceMemoryNUMANodes");
  if (!nodes.is_null()) pool.device_memory_nodes = TextAt(nodes, "string");
  if (const auto bytes = IntegerAt(DomainMember(attributes, "deviceMemoryBytes"), "int"))
    pool.device_memory_bytes = *bytes;
}

std::map<std::string, PublishedPool> ReadPools(const std::vector<Json>& slices) {
  std::map<std::string, PublishedPool> pools;
  for (const Json& slice : slices) {
    const Json& spec = At(slice, "spec");
    if (TextAt(spec, "driver") != kDriverName) continue;
    PublishedPool& pool = pools[TextAt(spec, "pool", "name")];
    const int64_t generation = IntegerAt(spec, "pool", "generation").value_or(0);
    if (generation < pool.generation) continue;
    if (generation > pool.generation) {
      pool = {.node = TextAt(spec, "nodeName"),
              .generation = generation,
              .missing_slices = IntegerAt(spec, "pool", "resourceSliceCount").value_or(1)};
    }
    --pool.missing_slices;
    for (const Json& published : At(spec, "devices")) {
      const PoolDevice device = ReadPoolDevice(published);
      pool.has_budgets |= device.level == "machine-budget";
      pool.offers_quiet |= IsTrueAt(DomainMember(At(published, "attributes"), "quiet"), "bool");
      const Json& default_level = DomainMember(At(published, "attributes"), "defaultLevel");
      if (!default_level.is_null()) pool.default_level = TextAt(default_level, "string");
      ReadDeviceMemory(At(published, "attributes"), pool);
      if (device.level.empty() || IsCpuLevel(device.level)) {
        pool.devices[TextAt(published, "name")] = device;
      }
    }
  }
  return pools;
}

void ChargeClaim(const Json& claim, std::map<std::string, PublishedPool>& pools) {
  for (const Json& result : At(claim, "status", "allocation", "devices", "results")) {
    if (TextAt(result, "driver") != kDriverName || IsTrueAt(result, "adminAccess")) continue;
    const auto pool = pools.find(TextAt(result, "pool"));
    if (pool == pools.end()) continue;
    const auto found = pool->second.devices.find(TextAt(result, "device"));
    if (found == pool->second.devices.end()) continue;
    PoolDevice& device = found->second;
    const int64_t count =
        WholeCpus(DomainMember(At(result, "consumedCapacity"), "cpu")).value_or(device.total);
    const CpuSet cpus =
        CpuSet::Parse(TextAt(PreparedData(claim, result), "cpus")).value_or(CpuSet());
    device.allocated += count;
    device.allocated_memory += model::Memory::Read(At(result, "consumedCapacity"));
    if (cpus.empty() || device.cpus.empty()) device.unprepared += count;
    pool->second.prepared |= cpus;
  }
}

// Each CPU is in exactly one device of any level that is published.
std::string NarrowestLevel(const PublishedPool& pool) {
  for (const char* level : {"numa", "socket", "machine"}) {
    const auto is_of_level = [&](const auto& entry) { return entry.second.level == level; };
    if (std::ranges::any_of(pool.devices, is_of_level)) return level;
  }
  return "";
}

// A device's capacity alone overstates what is free: it knows nothing of claims on other devices
// that are not prepared yet, and siblings each count on a movable claim giving way to them. So
// there is also a region for the whole node, which comes first, for each device with those inside
// it, and for each budget group.
std::vector<SharedRegion> RegionsOf(const PublishedPool& pool) {
  std::vector<SharedRegion> regions(1);
  std::map<int64_t, SharedRegion> groups;
  const auto join = [](SharedRegion& region, const PoolDevice& device) {
    region.members.push_back(&device);
    region.left -= device.allocated;
  };
  const std::string narrowest = NarrowestLevel(pool);
  for (const auto& [name, device] : pool.devices) {
    const int64_t own_cpus = device.level == narrowest ? device.total - device.automatic : 0;
    join(regions[0], device);
    regions[0].left += own_cpus;
    if (device.group) {
      join(groups[*device.group], device);
      groups[*device.group].left += own_cpus;
    }
    if (device.cpus.empty()) continue;
    regions.push_back({.left = device.total - device.automatic});
    for (const auto& [other_name, other] : pool.devices) {
      if (!other.cpus.empty() && device.cpus.Contains(other.cpus)) join(regions.back(), other);
    }
  }
  for (const auto& [id, group] : groups) regions.push_back(group);
  return regions;
}

int64_t RoomOn(const PoolDevice& device, const std::vector<SharedRegion>& regions) {
  int64_t room = device.capacity - device.allocated;
  for (const SharedRegion& region : regions) {
    if (region.Has(device)) room = std::min(room, region.left);
  }
  return std::max<int64_t>(room, 0);
}

ClassRoom RoomInClass(const std::string& name, const std::string& level, const PublishedPool& pool,
                      const std::vector<SharedRegion>& regions) {
  ClassRoom room = {.name = name, .level = level};
  std::vector<SharedRegion> draining = regions;
  for (const auto& [device_name, device] : pool.devices) {
    if (device.level.empty() ? name != kDriverName : device.level != level) continue;
    room.devices.push_back({.total = device.total, .largest = RoomOn(device, regions)});
    room.total += device.total;
    room.largest = std::max(room.largest, room.devices.back().largest);

    const int64_t taken = RoomOn(device, draining);
    room.free += taken;
    for (SharedRegion& region : draining) region.left -= region.Has(device) ? taken : 0;
  }
  return room;
}

std::vector<NumaRoom> RoomByNumaNode(const PublishedPool& pool,
                                     const std::vector<SharedRegion>& regions) {
  std::vector<NumaRoom> rooms;
  for (const auto& [name, device] : pool.devices) {
    if (!device.numa_node) continue;
    const int64_t taken =
        device.cpus.CountCommon(pool.prepared) + device.unprepared + device.automatic;
    rooms.push_back({.id = *device.numa_node,
                     .total = device.total,
                     .free = std::max<int64_t>(device.total - taken, 0),
                     .largest = RoomOn(device, regions),
                     .memory = device.memory,
                     .free_memory = device.memory - device.allocated_memory});
  }
  std::ranges::sort(rooms, {}, &NumaRoom::id);
  return rooms;
}

Json TrimSlice(const Json& slice) {
  Json spec = Only(At(slice, "spec"), {"driver", "nodeName", "pool"});
  for (const Json& device : At(slice, "spec", "devices")) {
    Json kept = Only(device, {"name", "attributes"});
    for (const auto& capacity : At(device, "capacity").items())
      kept["capacity"][capacity.key()] = Only(capacity.value(), {"value"});
    spec["devices"].push_back(std::move(kept));
  }
  Json trimmed;
  trimmed["spec"] = std::move(spec);
  return trimmed;
}

Json TrimClaim(const Json& claim) {
  Json trimmed;
  for (const Json& result : At(claim, "status", "allocation", "devices", "results")) {
    if (TextAt(result, "driver") != kDriverName || model::IsBudgetDevice(TextAt(result, "device")))
      continue;
    trimmed["status"]["allocation"]["devices"]["results"].push_back(result);
    Json device = Only(result, {"driver", "pool", "device", "shareID"});
    device["data"] = Only(PreparedData(claim, result), {"cpus"});
    trimmed["status"]["devices"].push_back(std::move(device));
  }
  if (trimmed.is_null()) return trimmed;
  trimmed["metadata"] = Only(At(claim, "metadata"), {"namespace", "name"});
  trimmed["status"]["reservedFor"] = At(claim, "status", "reservedFor");
  return trimmed;
}

}  // namespace

const Json& PreparedData(const Json& claim, const Json& result) {
  static const Json none;
  for (const Json& device : At(claim, "status", "devices")) {
    const auto same = [&](const char* key) { return TextAt(device, key) == TextAt(result, key); };
    if (same("driver") && same("pool") && same("device") && same("shareID")) {
      return At(device, "data");
    }
  }
  return none;
}

std::optional<std::string> LevelOfClass(const Json& device_class) {
  const std::string name = TextAt(device_class, "metadata", "name");
  for (const char* level : {"numa", "socket", "machine"}) {
    if (name.ends_with(absl::StrFormat(".%s.%s", level, kDriverName))) return level;
  }
  const Json& labels = At(device_class, "metadata", "labels");
  std::string level = TextAt(labels, "dra.cpu/level");
  if (TextAt(labels, "dra.cpu/driver") == kDriverName && IsCpuLevel(level)) return level;

  // During a migration this class is still dra-driver-cpu's, which has no labels.
  if (name == kDriverName) return "numa";
  return std::nullopt;
}

std::optional<int64_t> WholeCpus(const Json& quantity) {
  const absl::StatusOr<int64_t> milli = MilliOf(quantity);
  if (!milli.ok()) return std::nullopt;
  return (std::clamp<int64_t>(*milli, 0, kMostCpusBelieved * 1000) + 999) / 1000;
}

std::vector<NodeRoom> RoomByNode(const ClusterObjects& cluster) {
  std::map<std::string, std::string> levels;
  for (const Json& device_class : cluster.classes) {
    if (const auto level = LevelOfClass(device_class)) {
      levels[TextAt(device_class, "metadata", "name")] = *level;
    }
  }
  std::map<std::string, PublishedPool> pools = ReadPools(cluster.slices);
  for (const Json& claim : cluster.claims) ChargeClaim(claim, pools);

  std::vector<NodeRoom> nodes;
  for (const auto& [pool_name, pool] : pools) {
    const std::vector<SharedRegion> regions = RegionsOf(pool);
    NodeRoom node = {.name = pool.node.empty() ? pool_name : pool.node,
                     .complete = pool.missing_slices == 0,
                     .has_budgets = pool.has_budgets,
                     .free = std::max<int64_t>(regions[0].left, 0),
                     .device_memory_nodes = pool.device_memory_nodes,
                     .device_memory_bytes = pool.device_memory_bytes,
                     .numa_nodes = RoomByNumaNode(pool, regions)};
    for (const auto& [name, level] : levels) {
      if (name == kQuietClass && !pool.offers_quiet) continue;
      ClassRoom room =
          RoomInClass(name, name == kDriverName ? pool.default_level : level, pool, regions);
      if (!room.devices.empty()) node.classes.push_back(std::move(room));
    }
    nodes.push_back(std::move(node));
  }
  std::ranges::sort(nodes, {}, &NodeRoom::name);
  return nodes;
}

absl::StatusOr<std::vector<Json>> ListOwnSlices(api::Reader& client) {
  return ListResource(
      client, absl::StrFormat("resourceslices?fieldSelector=spec.driver%%3D%s", kDriverName),
      TrimSlice);
}

absl::StatusOr<ClusterObjects> ListClusterObjects(api::Reader& client) {
  ClusterObjects cluster;
  ASSIGN_OR_RETURN(cluster.classes, ListResource(client, "deviceclasses"));
  ASSIGN_OR_RETURN(cluster.slices, ListOwnSlices(client));
  ASSIGN_OR_RETURN(cluster.claims, ListResource(client, "resourceclaims", TrimClaim));
  return cluster;
}

}  // namespace dra_cpu::cluster
