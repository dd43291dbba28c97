#include "driver/cluster/holders.h"

#include <algorithm>
#include <functional>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace dra_cpu::cluster {

std::vector<Holder> FindHolders(const ClusterObjects& cluster, const Json& pod) {
  std::map<std::string, std::string> node_of_pool;
  for (const Json& slice : cluster.slices) {
    node_of_pool[TextAt(slice, "spec", "pool", "name")] = TextAt(slice, "spec", "nodeName");
  }
  std::vector<Holder> holders;
  for (const Json& claim : cluster.claims) {
    Holder holder{.name_space = TextAt(claim, "metadata", "namespace"),
                  .claim = TextAt(claim, "metadata", "name")};
    for (const Json& result : At(claim, "status", "allocation", "devices", "results")) {
      const auto node = node_of_pool.find(TextAt(result, "pool"));
      if (!StandsForCpus(result) || node == node_of_pool.end()) continue;
      holder.node = node->second;
      holder.cpus += CpusOfResult(result);
    }
    bool own = false;
    for (const Json& user : At(claim, "status", "reservedFor")) {
      own |= TextAt(user, "uid") == TextAt(pod, "metadata", "uid");
      if (holder.pod.empty() && TextAt(user, "resource") == "pods")
        holder.pod = TextAt(user, "name");
    }
    if (holder.cpus > 0 && !own) holders.push_back(std::move(holder));
  }
  std::ranges::stable_sort(holders, std::greater(), &Holder::cpus);
  return holders;
}

Obstacle HoldersObstacle(const std::vector<Holder>& holders, const Json& pod) {
  const int64_t own_priority = IntegerAt(pod, "spec", "priority").value_or(0);
  std::vector<std::string> named;
  bool any_lower = false;
  for (const Holder& holder : holders) {
    if (named.size() == kMaxHoldersShown) {
      named.push_back(absl::StrFormat("and %d more claims", holders.size() - kMaxHoldersShown));
      break;
    }
    const bool lower = holder.priority && *holder.priority < own_priority;
    any_lower |= lower;
    named.push_back(absl::StrFormat("%s %s/%s (%d on %s%s)", holder.pod.empty() ? "claim" : "pod",
                                    holder.name_space,
                                    holder.pod.empty() ? holder.claim : holder.pod, holder.cpus,
                                    holder.node, lower ? ", lower priority" : ""));
  }
  return {"the CPUs are held by " + absl::StrJoin(named, ", "),
          any_lower ? "the scheduler does not preempt a pod for its claims, even one of lower "
                      "priority; delete a holder, or wait for one to end"
                    : "wait for a holder to end, or add a node"};
}

}  // namespace dra_cpu::cluster
