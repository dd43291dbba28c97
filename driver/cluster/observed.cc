#include "driver/cluster/observed.h"

#include <map>
#include <set>

#include "driver/base/names.h"

namespace dra_cpu::cluster {
namespace {

std::vector<Json> StatusData(const PodFacts& facts) {
  std::vector<Json> data;
  for (const PodClaim& claim : facts.claims) {
    for (const Json& device : At(claim.object, "status", "devices")) {
      if (TextAt(device, "driver") == kDriverName) data.push_back(At(device, "data"));
    }
  }
  return data;
}

// The daemon puts its advice, if it has any, after the last semicolon.
Obstacle ObstacleOf(const std::string& message, const std::string& node) {
  const size_t advice = message.rfind("; ");
  if (advice == std::string::npos) return {message, "run dra-cpu doctor on node " + node};
  return {message.substr(0, advice), message.substr(advice + 2)};
}

}  // namespace

Observed ObservedOfPod(const PodFacts& facts) {
  const std::string pod = TextAt(facts.pod, "metadata", "name");
  Observed observed;
  // Every entry of every claim repeats the containers that hold it.
  std::map<std::string, Json> containers;
  std::set<std::string> problems;
  for (const Json& data : StatusData(facts)) {
    for (const Json& container : At(data, "containers")) {
      if (TextAt(container, "pod") == pod) containers[TextAt(container, "name")] = container;
    }
    for (const Json& problem : At(data, "problems")) {
      if (TextAt(problem, "pod") == pod) problems.insert(TextAt(problem, "message"));
    }
    if (At(data, "incomplete") == true) observed.gap = "a claim's status has no room for them all";
    if (!TextAt(data, "unknown").empty()) observed.gap = TextAt(data, "unknown");
  }
  for (auto& [name, container] : containers) {
    container.erase("pod");
    observed.containers.push_back(container);
  }
  for (const std::string& message : problems) {
    observed.obstacles.push_back(ObstacleOf(message, TextAt(facts.pod, "spec", "nodeName")));
  }
  return observed;
}

}  // namespace dra_cpu::cluster
