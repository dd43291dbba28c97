#pragma once

#include <string>

#include "absl/strings/str_format.h"
#include "driver/cluster/capacity.h"

namespace dra_cpu::testing {

inline Json SampleDevice(const std::string& name, const std::string& level, int cpus,
                         const char* mask, int group = -1) {
  Json device = {{"name", name}};
  device["capacity"]["dra.cpu/cpu"]["value"] = std::to_string(cpus);
  device["attributes"]["dra.cpu/level"]["string"] = level;
  device["attributes"]["dra.cpu/numCPUs"]["int"] = cpus;
  device["attributes"]["dra.cpu/cpuMask0"]["string"] = mask;
  if (group >= 0) device["attributes"]["dra.cpu/budgetGroup"]["int"] = group;
  return device;
}

inline Json SampleSlice(const std::string& node, const std::vector<Json>& devices,
                        int generation = 1) {
  Json spec = {{"driver", "dra.cpu"}, {"nodeName", node}, {"devices", devices}};
  spec["pool"] = {{"name", node}, {"generation", generation}, {"resourceSliceCount", 1}};
  return {{"spec", spec}};
}

inline Json SampleResult(const std::string& device, int cpus, const std::string& request = "cpus") {
  Json result = {
      {"driver", "dra.cpu"}, {"pool", "worker"}, {"device", device}, {"request", request}};
  result["consumedCapacity"]["dra.cpu/cpu"] = std::to_string(cpus);
  return result;
}

inline Json SampleAllocation(const std::vector<Json>& results) {
  Json claim;
  claim["status"]["allocation"]["devices"]["results"] = results;
  return claim;
}

// Node "worker" is idle, with two sockets of two NUMA nodes of four CPUs.
inline cluster::ClusterObjects SampleCluster() {
  cluster::ClusterObjects cluster;
  for (const char* level : {"numa", "socket", "machine", "machine-budget"}) {
    Json& metadata = cluster.classes.emplace_back()["metadata"];
    metadata["name"] = absl::StrFormat("%s.dra.cpu", level);
    metadata["labels"] = {{"dra.cpu/driver", "dra.cpu"}, {"dra.cpu/level", level}};
  }
  cluster.slices.push_back(SampleSlice(
      "worker",
      {SampleDevice("machine", "machine", 16, "FFFF"),
       SampleDevice("socket0", "socket", 8, "00FF", 0),
       SampleDevice("socket1", "socket", 8, "FF00", 1), SampleDevice("numa0", "numa", 4, "000F", 0),
       SampleDevice("numa1", "numa", 4, "00F0", 0), SampleDevice("numa2", "numa", 4, "0F00", 1),
       SampleDevice("numa3", "numa", 4, "F000", 1),
       SampleDevice("budget", "machine-budget", 16, "")}));
  return cluster;
}

}  // namespace dra_cpu::testing
