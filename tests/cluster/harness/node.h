// What is true on the node, read from its kernel and its files and not from the driver.
#pragma once

#include <string>

#include "driver/base/json.h"
#include "driver/model/claim.h"
#include "tests/cluster/harness/rig.h"
#include "tests/invariants/invariants.h"
#include "topology/cpu_set.h"

namespace dra_cpu::e2e {

inline constexpr char kPluginDir[] = "/var/lib/kubelet/plugins/dra.cpu";

// containerd's id for a pod's running container; empty if it is not running.
std::string RunningContainerId(const Json& pod, const std::string& container);

// Has the kubelet look at a pod now. After a crash back-off it would wait for its next sync.
void Nudge(const Rig& rig, const Json& pod);

// Runs a script on the node, with $pid set to the container's first process, and $cpuset and $cpu
// to its folders for those cgroup controllers.
std::string ShellAtContainer(const Rig& rig, const std::string& id, const std::string& script);

// A container's CFS quota in microseconds of each 100 ms, or "max". With "..", its pod's.
std::string QuotaOfContainer(const Rig& rig, const std::string& id,
                             const std::string& folder = ".");

// ShellAtContainer for the cgroup that holds all pods, with no $pid.
std::string ShellAtPods(const Rig& rig, const std::string& script);

CpuSet OnlineCpus(const Rig& rig);

// Empty if the file does not exist.
model::Ledger ReadLedger(const Rig& rig);

// The parts are read one after another, so they agree only once the node is at rest.
testing::NodeFacts GatherFacts(const Rig& rig);

}  // namespace dra_cpu::e2e
