// How many CPUs each node has left, as far as its slices and the allocated claims tell.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/base/json.h"
#include "driver/model/memory.h"

namespace dra_cpu::cluster {

struct ClusterObjects {
  std::vector<Json> classes;
  std::vector<Json> slices;
  std::vector<Json> claims;  // Of all namespaces.
};

struct DeviceRoom {
  int64_t total = 0;
  int64_t largest = 0;  // The largest new request that fits.
};

// The classes of a node are views of the same CPUs, so their numbers must never be added.
struct ClassRoom {
  std::string name;
  std::string level;
  int64_t total = 0;
  int64_t free = 0;  // What requests of this class could take between them, at most.
  int64_t largest = 0;
  std::vector<DeviceRoom> devices;
};

struct NumaRoom {
  int64_t id = 0;
  int64_t total = 0;
  int64_t free = 0;  // Of claims at any level, as far as their statuses tell.
  int64_t largest = 0;
  model::Memory memory;
  model::Memory free_memory;
};

struct NodeRoom {
  std::string name;
  bool complete = true;  // False while some of the node's slices are missing.
  bool has_budgets = false;
  int64_t free = 0;
  std::string device_memory_nodes;  // A list of NUMA nodes. Empty if there are none, or too many.
  int64_t device_memory_bytes = 0;
  std::vector<ClassRoom> classes;    // By name; only those with a device here.
  std::vector<NumaRoom> numa_nodes;  // By id. None unless that level is published.
};

// "machine", "socket" or "numa" for the classes that hand out CPUs, by their name or else their
// labels. A node may give class dra.cpu another level.
std::optional<std::string> LevelOfClass(const Json& device_class);

// A quantity in whole CPUs, rounded up. Unset if it is missing or malformed.
std::optional<int64_t> WholeCpus(const Json& quantity);

// Sorted by name.
std::vector<NodeRoom> RoomByNode(const ClusterObjects& cluster);

// What the driver reported for an allocation result once it was prepared, else null.
const Json& PreparedData(const Json& claim, const Json& result);

absl::StatusOr<std::vector<Json>> ListOwnSlices(api::Reader& client);

// Of the claims it keeps the allocated ones, and of those only who has which CPUs and memory.
absl::StatusOr<ClusterObjects> ListClusterObjects(api::Reader& client);

}  // namespace dra_cpu::cluster
