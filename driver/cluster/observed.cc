#include "driver/cluster/observed.h"

#include <map>

#include "driver/base/names.h"
#include "driver/cluster/auto_claims.h"

namespace dra_cpu::cluster {
namespace {

std::vector<Json> StatusData(const PodFacts& facts) {
  std::vector<Json> data(1, AutoClaimData(facts.pod));
  for (const PodClaim& claim : facts.claims) {
    for (const Json& device : At(claim.object, "status", "devices")) {
      if (TextAt(device, "driver") == kDriverName) data.push_back(At(device, "data"));
    }
  }
  return data;
}

}  // namespace

Observed ObservedOfPod(const PodFacts& facts) {
  const std::string pod = TextAt(facts.pod, "metadata", "name");
  Observed observed;
  // Every entry of every claim repeats the containers that hold it.
  std::map<std::string, Json> containers;
  std::map<std::string, std::string> fixes;  // By cause.
  for (const Json& data : StatusData(facts)) {
    for (const Json& container : At(data, "containers")) {
      if (TextAt(container, "pod") == pod) containers[TextAt(container, "name")] = container;
    }
    for (const Json& problem : At(data, "problems")) {
      if (TextAt(problem, "pod") != pod) continue;
      fixes[TextAt(problem, problem.contains("cause") ? "cause" : "message")] =
          TextAt(problem, "fix");
    }
    if (At(data, "incomplete") == true) observed.gap = "a claim's status has no room for them all";
    if (!TextAt(data, "unknown").empty()) observed.gap = TextAt(data, "unknown");
  }
  for (auto& [name, container] : containers) {
    container.erase("pod");
    observed.containers.push_back(container);
  }
  const std::string see_doctor =
      "run kubectl dra-cpu doctor --node " + TextAt(facts.pod, "spec", "nodeName");
  for (const auto& [cause, fix] : fixes)
    observed.obstacles.push_back({cause, fix.empty() ? see_doctor : fix});
  return observed;
}

}  // namespace dra_cpu::cluster
