#include "tests/cluster/numa/emulated_node.h"

#include <algorithm>

namespace dra_cpu::e2e {

bool IsWholeCores(const CpuSet& cpus) {
  return std::ranges::all_of(cpus, [&](int cpu) { return cpus.Contains(cpu ^ 1); });
}

Pod PodWithContainerPerRequest(const std::string& name, const std::vector<Request>& requests) {
  Pod pod{.name = name, .containers = {}};
  pod.claims.push_back({.requests = requests});
  for (const Request& request : requests) {
    pod.containers.push_back({.name = request.name, .claims = Words{"cpus/" + request.name}});
  }
  return pod;
}

CpuSet SettledLiveFile(const Cluster& cluster, const std::string& pod, const std::string& file,
                       const CpuSet& wanted, const std::string& container) {
  return Settled(wanted, [&] {
    return testing::Cpus(
        cluster.Inspect(pod, "cat /proc/$pid/root/run/dra-cpu/" + file, container));
  });
}

int SettledCapacity(Cluster& cluster, const std::string& device, int wanted) {
  return Settled(wanted, [&] { return cluster.driver().Capacities().at(device); });
}

Json AskDriver(Cluster& cluster, const Words& arguments) {
  return JsonOf(cluster.driver().Command(arguments + Words{"-o", "json"}).Checked());
}

}  // namespace dra_cpu::e2e
