// How many CPUs each node has left, as far as its slices and the allocated claims tell.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/base/json.h"

namespace dra_cpu::cli {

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

struct NodeRoom {
  std::string name;
  bool complete = true;  // False while some of the node's slices are missing.
  int64_t free = 0;
  std::vector<ClassRoom> classes;  // By name; only those with a device here.
};

// "machine", "socket" or "numa" for the classes that hand out CPUs.
std::optional<std::string> LevelOfClass(const Json& device_class);

// A quantity in whole CPUs, rounded up. Unset if it is missing or malformed.
std::optional<int64_t> WholeCpus(const Json& quantity);

// Sorted by name.
std::vector<NodeRoom> RoomByNode(const ClusterObjects& cluster);

absl::StatusOr<ClusterObjects> ListClusterObjects(api::Client& client);

}  // namespace dra_cpu::cli
