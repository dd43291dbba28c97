// What the tests of threads share, on either kind of node.
#pragma once

#include <functional>
#include <string>

#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {

// A container that runs load.cc with these arguments, and requests its limit.
Container LoadContainer(const std::string& cpus, const Words& arguments);

// Gives the pod's containers that program.
Pod WithLoad(const Cluster& cluster, Pod pod);

// A line "NAME CPUS" for each kind of thread in a container, sorted, with " capped" at the end of
// those under the helpers' cap.
std::string ThreadsOf(const Cluster& cluster, const std::string& pod,
                      const std::string& container = "app");

// How often the cgroup at `folder`, relative to the container's, has been throttled.
int64_t ThrottlingsOf(const Cluster& cluster, const std::string& pod, const std::string& folder);

// Runs a program with a claim of 1 and a limit of 1.2 under `tuning.threads`, from its start until
// the node is released. Midway, `upset` does what must not disturb it.
void FollowThreads(Cluster& cluster, const std::function<void()>& upset);

}  // namespace dra_cpu::e2e
