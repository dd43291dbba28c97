#include "driver/cluster/claim_fit.h"

#include <algorithm>
#include <functional>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/base/names.h"

#include "driver/model/device_name.h"
#include "driver/model/qualified_name.h"

namespace dra_cpu::cluster {
namespace {

// One way to satisfy a request.
struct Demand {
  std::string class_name;
  int64_t devices = 1;
  int64_t cpus_each = 1;
  std::string foreign_capacity;  // A capacity that it names and CPU devices lack.
  model::Memory memory;
};

struct BestNode {
  std::string name;  // Empty: no node has enough devices.
  int64_t cpus = -1;
};

// Whether the admission policy, and not the user, wrote this request.
bool IsBudgetRequest(const std::string& request_name) {
  return request_name.starts_with("dra-cpu-budget-");
}

std::vector<Demand> DemandsOf(const Json& request) {
  if (IsBudgetRequest(TextAt(request, "name"))) return {};
  const Json& exactly = At(request, "exactly");
  std::vector<Demand> demands;
  for (const Json& way :
       exactly.is_null() ? At(request, "firstAvailable") : Json::array({exactly})) {
    if (IsBudgetRequest(TextAt(way, "name"))) continue;
    const Json& capacities = At(way, "capacity", "requests");
    Demand demand = {
        .class_name = TextAt(way, "deviceClassName"),
        .devices = std::clamp<int64_t>(IntegerAt(way, "count").value_or(1), 1, 1 << 20),
        .cpus_each = std::max<int64_t>(WholeCpus(At(capacities, kCpuCapacity)).value_or(1), 1)};
    if (IsTrueAt(way, "adminAccess")) demand.cpus_each = 0;
    demand.memory = model::Memory::Read(capacities);
    for (const auto& capacity : capacities.items()) {
      const bool is_memory =
          std::ranges::count(model::kMemoryKinds, capacity.key(), &model::MemoryKind::capacity) > 0;
      if (capacity.key() != kCpuCapacity && !is_memory) demand.foreign_capacity = capacity.key();
    }
    demands.push_back(std::move(demand));
  }
  return demands;
}

const Json* FindClass(const std::vector<Json>& classes, const std::string& name) {
  const auto found =
      std::ranges::find(classes, name, [](const Json& c) { return TextAt(c, "metadata", "name"); });
  return found == classes.end() ? nullptr : &*found;
}

bool IsKnownCpuClass(const std::vector<Json>& classes, const std::string& name) {
  const Json* found = FindClass(classes, name);
  return found != nullptr && LevelOfClass(*found).has_value();
}

// The node where each of the demand's devices can have the most of `measure`.
BestNode BestNodeFor(const Demand& demand, const std::vector<NodeRoom>& nodes,
                     int64_t DeviceRoom::* measure) {
  BestNode best;
  for (const NodeRoom& node : nodes) {
    const auto room = std::ranges::find(node.classes, demand.class_name, &ClassRoom::name);
    if (room == node.classes.end() || std::ssize(room->devices) < demand.devices) continue;
    std::vector<DeviceRoom> devices = room->devices;
    std::ranges::sort(devices, std::greater(), measure);
    const int64_t cpus = devices[demand.devices - 1].*measure;
    if (cpus > best.cpus) best = {node.name, cpus};
  }
  return best;
}

Obstacle UnknownClass(const std::string& name, const std::vector<Json>& classes) {
  std::vector<std::string> known;
  for (const Json& device_class : classes) {
    if (LevelOfClass(device_class)) known.push_back(TextAt(device_class, "metadata", "name"));
  }
  return {absl::StrFormat("there is no DeviceClass \"%s\"", name),
          known.empty()
              ? "install its driver; for CPUs, the dra-cpu Helm chart"
              : "install its driver, or for CPUs use one of " + absl::StrJoin(known, ", ")};
}

// For a demand whose CPUs alone would fit.
std::optional<Obstacle> MemoryObstacleTo(const Demand& demand, const std::vector<NodeRoom>& nodes,
                                         const std::string& scope) {
  if (demand.memory.empty()) return std::nullopt;
  bool fits_when_idle = false;
  model::Memory most;
  for (const NodeRoom& node : nodes) {
    for (const NumaRoom& room : node.numa_nodes) {
      if (room.largest >= demand.cpus_each && (demand.memory - room.free_memory).empty())
        return std::nullopt;
      fits_when_idle |= room.total >= demand.cpus_each && (demand.memory - room.memory).empty();
      most += room.memory - most;
    }
  }
  const std::string wanted =
      absl::StrFormat("it needs %d CPUs with %s on one NUMA node%s", demand.cpus_each,
                      demand.memory.ToString(), scope.empty() ? "" : " of a node" + scope);
  if (fits_when_idle) {
    return Obstacle{wanted + ", and none has all of that free now",
                    "wait for other claims to end, or ask for less; see dra-cpu nodes --by numa",
                    true};
  }
  return Obstacle{absl::StrFormat("%s, and the most that any has is %s", wanted, most.ToString()),
                  "waiting will not help: ask for less, or add huge pages to a node"};
}

std::optional<Obstacle> ObstacleTo(const Demand& demand, const std::vector<Json>& classes,
                                   const std::vector<NodeRoom>& nodes, const std::string& scope) {
  const std::string& name = demand.class_name;
  if (FindClass(classes, name) == nullptr) return UnknownClass(name, classes);
  if (!IsKnownCpuClass(classes, name)) return std::nullopt;
  if (!demand.foreign_capacity.empty()) {
    return Obstacle{absl::StrFormat("CPU devices have no capacity \"%s\"", demand.foreign_capacity),
                    absl::StrFormat("request %s instead", kCpuCapacity)};
  }
  if (BestNodeFor({.class_name = name}, nodes, &DeviceRoom::total).name.empty()) {
    return Obstacle{absl::StrFormat("no node%s publishes a device of class %s", scope, name),
                    name == kQuietClass ? "set the chart's tuning.enabled=true"
                                        : "check that the dra-cpu DaemonSet is running and that "
                                          "driverConfig.levels has this class's "
                                          "level, and run kubectl dra-cpu doctor"};
  }
  const BestNode biggest = BestNodeFor(demand, nodes, &DeviceRoom::total);
  if (biggest.name.empty()) {
    return Obstacle{
        absl::StrFormat("no node%s has %d devices of class %s", scope, demand.devices, name),
        absl::StrFormat("count is a number of devices; ask for CPUs with the capacity %s",
                        kCpuCapacity)};
  }
  const std::string wanted = absl::StrFormat(
      "it needs %d CPUs from %s of class %s%s", demand.cpus_each,
      demand.devices == 1 ? "one device" : absl::StrFormat("each of %d devices", demand.devices),
      name, scope.empty() ? "" : " on a node" + scope);
  const auto or_wider = [&](int64_t DeviceRoom::* measure) {
    const bool fits = BestNodeFor({.class_name = "machine.dra.cpu"}, nodes, measure).cpus >=
                      demand.devices * demand.cpus_each;
    return fits && demand.memory.empty() ? ", or use class machine.dra.cpu" : "";
  };
  if (biggest.cpus < demand.cpus_each) {
    return Obstacle{
        absl::StrFormat("%s, and the largest has %d (on %s)", wanted, biggest.cpus, biggest.name),
        absl::StrFormat("waiting will not help: ask for fewer CPUs%s",
                        or_wider(&DeviceRoom::total))};
  }
  const BestNode freest = BestNodeFor(demand, nodes, &DeviceRoom::largest);
  if (freest.cpus >= demand.cpus_each) return MemoryObstacleTo(demand, nodes, scope);
  return Obstacle{
      absl::StrFormat("%s, and the most free now is %d (on %s)", wanted, freest.cpus, freest.name),
      absl::StrFormat("wait for other claims to end, or ask for fewer CPUs%s",
                      or_wider(&DeviceRoom::largest)),
      true};
}

// The fewest CPUs that can satisfy a request.
int64_t LeastCpusFor(const Json& request, const std::vector<Json>& classes) {
  std::optional<int64_t> least;
  for (const Demand& demand : DemandsOf(request)) {
    const int64_t cpus =
        IsKnownCpuClass(classes, demand.class_name) ? demand.devices * demand.cpus_each : 0;
    least = std::min(least.value_or(cpus), cpus);
  }
  return least.value_or(0);
}

// The classes that admission has put into a claim, and that the cluster lacks.
std::set<std::string> MissingBudgetClasses(const Json& claim, const std::vector<Json>& classes) {
  std::set<std::string> missing;
  for (const Json& request : At(claim, "spec", "devices", "requests")) {
    const Json& exactly = At(request, "exactly");
    for (const Json& way :
         exactly.is_null() ? At(request, "firstAvailable") : Json::array({exactly})) {
      const std::string name = TextAt(way, "deviceClassName");
      const bool added =
          IsBudgetRequest(TextAt(request, "name")) || IsBudgetRequest(TextAt(way, "name"));
      if (added && !name.empty() && FindClass(classes, name) == nullptr) missing.insert(name);
    }
  }
  return missing;
}

bool IsCharged(const Json& claim) {
  return std::ranges::any_of(At(claim, "spec", "devices", "requests"), [](const Json& request) {
    return IsBudgetRequest(TextAt(request, "name"));
  });
}

}  // namespace

bool StandsForCpus(const Json& result) {
  return TextAt(result, "driver") == kDriverName &&
         !model::IsBudgetDevice(TextAt(result, "device")) && !IsTrueAt(result, "adminAccess");
}

int64_t CpusOfResult(const Json& result) {
  return WholeCpus(model::QualifiedMember(At(result, "consumedCapacity"), kCpuCapacity))
      .value_or(1);
}

bool AsksForCpus(const Json& claim, const std::vector<Json>& classes) {
  for (const Json& request : At(claim, "spec", "devices", "requests")) {
    for (const Demand& demand : DemandsOf(request)) {
      // An administrator's own class names the driver in a selector.
      const Json* found = FindClass(classes, demand.class_name);
      const std::string evidence =
          demand.class_name + (found != nullptr ? Dump(At(*found, "spec")) : "");
      if (evidence.find(kDriverName) != std::string::npos) return true;
    }
  }
  return false;
}

int64_t CpusAskedFor(const Json& claim) {
  int64_t cpus = 0;
  for (const Json& request : At(claim, "spec", "devices", "requests")) {
    const std::vector<Demand> ways = DemandsOf(request);
    if (!ways.empty() && ways[0].class_name.ends_with(kDriverName)) {
      cpus += ways[0].devices * ways[0].cpus_each;
    }
  }
  return cpus;
}

std::vector<Obstacle> ObstaclesToAllocation(const std::vector<Json>& claims,
                                            const ClusterObjects& cluster,
                                            const std::string& scope) {
  const std::vector<NodeRoom> nodes = RoomByNode(cluster);
  std::vector<Obstacle> obstacles;
  int64_t cpus_in_all = 0;
  for (const Json& claim : claims) {
    for (const std::string& name : MissingBudgetClasses(claim, cluster.classes)) {
      obstacles.push_back(
          {absl::StrFormat("there is no DeviceClass \"%s\", which admission added to claim %s",
                           name, TextAt(claim, "metadata", "name")),
           "waiting will not help: apply the dra-cpu chart again, as with helm upgrade"});
    }
    if (IsCharged(claim) && !nodes.empty() && std::ranges::none_of(nodes, &NodeRoom::has_budgets)) {
      obstacles.push_back(
          {absl::StrFormat("claim %s is charged to budgets, and no node%s publishes any",
                           TextAt(claim, "metadata", "name"), scope),
           "set driverConfig.budgets to true, or turn the budget policy off and recreate the "
           "claim"});
    }
    for (const Json& request : At(claim, "spec", "devices", "requests")) {
      cpus_in_all += LeastCpusFor(request, cluster.classes);
      const std::vector<Demand> ways = DemandsOf(request);
      std::vector<Obstacle> blocked;
      for (const Demand& way : ways) {
        if (const auto obstacle = ObstacleTo(way, cluster.classes, nodes, scope)) {
          blocked.push_back(
              {absl::StrFormat("claim %s, request %s: %s", TextAt(claim, "metadata", "name"),
                               TextAt(request, "name"), obstacle->cause),
               obstacle->fix, obstacle->cpus_are_held});
        }
      }
      // A missing class stops the scheduler even where another alternative would do.
      const bool class_missing = std::ranges::any_of(ways, [&](const Demand& way) {
        return FindClass(cluster.classes, way.class_name) == nullptr;
      });
      if (class_missing || blocked.size() == ways.size()) {
        obstacles.insert(obstacles.end(), blocked.begin(), blocked.end());
      }
    }
  }
  const auto freest = std::ranges::max_element(nodes, {}, &NodeRoom::free);
  if (obstacles.empty() && freest != nodes.end() && freest->free < cpus_in_all) {
    obstacles.push_back(
        {absl::StrFormat(
             "the requests need %d CPUs on one node%s, and the most free now is %d (on %s)",
             cpus_in_all, scope, freest->free, freest->name),
         "wait for other claims to end, or ask for fewer CPUs", true});
  }
  return obstacles;
}

}  // namespace dra_cpu::cluster
