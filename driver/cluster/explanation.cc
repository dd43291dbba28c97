#include "driver/cluster/explanation.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/api/pod_reader.h"
#include "driver/cluster/auto_claims.h"
#include "driver/cluster/claim_fit.h"
#include "driver/cluster/driver_presence.h"
#include "driver/cluster/observed.h"
#include "driver/model/finding.h"

namespace dra_cpu::cluster {
namespace {

using EventsByReason = std::map<std::string, Json>;

std::string LastSeen(const Json& event) {
  return std::max({TextAt(event, "lastTimestamp"), TextAt(event, "eventTime"),
                   TextAt(event, "series", "lastObservedTime"),
                   TextAt(event, "metadata", "creationTimestamp")});
}

EventsByReason LatestEvents(const std::vector<Json>& events) {
  EventsByReason latest;
  for (const Json& event : events) {
    Json& kept = latest[TextAt(event, "reason")];
    if (LastSeen(event) >= LastSeen(kept)) kept = event;
  }
  return latest;
}

// The reasons of the driver's own Events start with "CPU".
bool IsNotable(const Json& event) {
  const std::string reason = TextAt(event, "reason");
  if (reason == NameOf(model::Reason::kRefused)) return false;  // It is shown as the problem.
  return reason.starts_with("CPU") || reason == "FailedResourceClaimCreation" ||
         TextAt(event, "involvedObject", "kind") == "ResourceClaim";
}

std::chrono::seconds AgeOf(const Json& event, model::WallTime now) {
  const Json seen = {{"time", LastSeen(event)}};
  const auto age = now - api::TimeAt(seen, "time").value_or(now);
  return std::max(std::chrono::floor<std::chrono::seconds>(age), std::chrono::seconds(0));
}

// Whether an Event of a running pod still describes it. Warnings that last are in the claims'
// statuses, so as Events they are only history.
bool StillHolds(const Json& event, const PodFacts& facts) {
  using enum model::Reason;
  const auto is = [&](model::Reason reason) { return TextAt(event, "reason") == NameOf(reason); };
  if (is(kNotAligned) || is(kNotSpread) || is(kCapacityNotSet) || is(kParametersIgnored) ||
      is(kTakenFromPool)) {
    return true;  // They are about the grant, which the pod keeps.
  }
  // The daemon renews advice every ten minutes, for as long as it applies.
  const std::chrono::seconds age = AgeOf(event, facts.now);
  if (age > std::chrono::minutes(11)) return false;
  if (!is(kPinnedLate)) return is(kLimitThrottles) || is(kRequestBelowClaim);
  return std::ranges::any_of(api::ReadPod(facts.pod).containers, [&](const auto& container) {
    return container.second.running_since.value_or(facts.now) <= facts.now - age;
  });
}

Json PodCondition(const Json& pod, std::string_view type) {
  for (const Json& condition : At(pod, "status", "conditions")) {
    if (TextAt(condition, "type") == type) return condition;
  }
  return nullptr;
}

std::vector<std::string> ContainersUsing(const Json& pod, const std::string& entry,
                                         const std::string& request) {
  std::vector<std::string> names;
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : At(pod, "spec", list)) {
      const auto covers = [&](const Json& use) {
        const std::string only = TextAt(use, "request");
        return TextAt(use, "name") == entry &&
               (only.empty() || only == request.substr(0, request.find('/')));
      };
      const Json& uses = At(container, "resources", "claims");
      if (std::any_of(uses.begin(), uses.end(), covers)) names.push_back(TextAt(container, "name"));
    }
  }
  return names;
}

Json AllocatedCpus(const PodFacts& facts) {
  Json allocations = Json::array();
  for (const PodClaim& claim : facts.claims) {
    for (const Json& result : At(claim.object, "status", "allocation", "devices", "results")) {
      if (!StandsForCpus(result)) continue;
      const std::string request = TextAt(result, "request");
      Json allocation = {{"claim", claim.name},
                         {"podClaim", claim.entry},
                         {"request", request},
                         {"device", TextAt(result, "device")},
                         {"count", CpusOfResult(result)},
                         {"containers", ContainersUsing(facts.pod, claim.entry, request)}};
      const Json& data = PreparedData(claim.object, result);
      for (const char* key : {"cpus", "mask", "numaNodes", "idleSiblings"}) {
        if (!TextAt(data, key).empty()) allocation[key] = At(data, key);
      }
      const model::Memory memory = model::Memory::Read(At(result, "consumedCapacity"));
      if (!memory.empty()) allocation["memory"] = memory.ToJson();
      allocations.push_back(std::move(allocation));
    }
  }
  return allocations;
}

Obstacle AbsentClaim(const PodClaim& claim) {
  if (claim.template_missing) {
    return {absl::StrFormat("there is no ResourceClaimTemplate \"%s\"", claim.template_name),
            "create it in the pod's namespace"};
  }
  if (claim.name.empty()) {
    return {absl::StrFormat("no claim has been made from template \"%s\" yet", claim.template_name),
            "if this lasts, check the namespace's quota and kube-controller-manager"};
  }
  return {absl::StrFormat("there is no ResourceClaim \"%s\"", claim.name),
          claim.template_name.empty() ? "create it in the pod's namespace" : "recreate the pod"};
}

Obstacle RuledOutNodes(const PodFacts& facts) {
  std::vector<std::string> reasons;
  reasons.reserve(facts.nodes_ruled_out.size());
  for (const auto& [reason, count] : facts.nodes_ruled_out) {
    reasons.push_back(
        absl::StrFormat("%s rules out %d node%s", reason, count, count == 1 ? "" : "s"));
  }
  if (reasons.empty()) return {"the cluster has no nodes", "add one"};
  return {(facts.no_usable_node ? "it may use no node: " : "other nodes do not count: ") +
              absl::StrJoin(reasons, ", "),
          "to use one of those, change that node or the pod's spec"};
}

std::vector<Obstacle> ObstaclesOnUsableNodes(const PodFacts& facts,
                                             const std::vector<Json>& unallocated) {
  if (facts.no_usable_node) return {RuledOutNodes(facts)};
  const bool narrowed = !facts.nodes_ruled_out.empty();
  std::vector<Obstacle> obstacles =
      ObstaclesToAllocation(unallocated, *facts.cluster, narrowed ? " that the pod may use" : "");
  if (std::ranges::none_of(obstacles, &Obstacle::cpus_are_held)) return obstacles;
  if (!facts.holders.empty()) obstacles.push_back(HoldersObstacle(facts.holders, facts.pod));
  if (narrowed) obstacles.push_back(RuledOutNodes(facts));
  return obstacles;
}

std::vector<Obstacle> ObstaclesToScheduling(const PodFacts& facts) {
  std::vector<Obstacle> obstacles;
  for (const Json& gate : At(facts.pod, "spec", "schedulingGates")) {
    obstacles.push_back({"it has the scheduling gate " + TextAt(gate, "name"),
                         "wait for the controller that set it, or remove it"});
  }
  std::vector<Json> unallocated;
  for (const PodClaim& claim : facts.claims) {
    if (claim.object.is_null()) {
      obstacles.push_back(AbsentClaim(claim));
    } else if (At(claim.object, "status", "allocation").is_null()) {
      unallocated.push_back(claim.object);
    }
  }
  const bool has_node = !TextAt(facts.pod, "spec", "nodeName").empty();
  if (has_node && !unallocated.empty()) {
    obstacles.push_back(
        {"spec.nodeName bypasses the scheduler, so nothing allocates the pod's claims",
         "use a nodeSelector on kubernetes.io/hostname instead"});
  } else if (facts.cluster) {
    const std::vector<Obstacle> more = ObstaclesOnUsableNodes(facts, unallocated);
    obstacles.insert(obstacles.end(), more.begin(), more.end());
  }
  if (!obstacles.empty() || has_node) return obstacles;

  const std::string verdict = TextAt(PodCondition(facts.pod, "PodScheduled"), "message");
  if (verdict.empty()) {
    return {{"no scheduler has looked at the pod yet",
             "if this lasts, check that kube-scheduler is running"}};
  }
  return {{"the scheduler says: " + verdict,
           "check the pod's requests, affinity and tolerations, and the claims' selectors and "
           "constraints"}};
}

// The kubelet's message may be about another driver's claim. If it is ours, our own Event has it.
Obstacle FailedPrepare(const std::string& message, const EventsByReason& events,
                       const std::string& node) {
  const auto refusal = events.find(std::string(NameOf(model::Reason::kRefused)));
  if (refusal != events.end() &&
      message.find(TextAt(refusal->second, "message")) != std::string::npos) {
    const Json& halves = At(refusal->second, "metadata", "annotations");
    return {TextAt(halves, model::kCauseAnnotation), TextAt(halves, model::kFixAnnotation)};
  }
  return {message, "if that is about dra.cpu, run kubectl dra-cpu doctor --node " + node};
}

std::vector<Obstacle> WaitingContainers(const Json& pod) {
  std::vector<Obstacle> obstacles;
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& container : At(pod, "status", list)) {
      const Json& waiting = At(container, "state", "waiting");
      if (TextAt(waiting, "message").empty()) continue;
      obstacles.push_back({absl::StrFormat("container %s: %s: %s", TextAt(container, "name"),
                                           TextAt(waiting, "reason"), TextAt(waiting, "message")),
                           "see kubectl describe pod"});
    }
  }
  return obstacles;
}

std::vector<Obstacle> ObstaclesToStarting(const Json& pod, const EventsByReason& events) {
  // The kubelet prepares claims before it makes the sandbox, so with one the failure is history.
  const bool prepared = TextAt(PodCondition(pod, "PodReadyToStartContainers"), "status") == "True";
  if (const auto failure = events.find("FailedPrepareDynamicResources");
      failure != events.end() && !prepared) {
    return {
        FailedPrepare(TextAt(failure->second, "message"), events, TextAt(pod, "spec", "nodeName"))};
  }
  return WaitingContainers(pod);
}

bool IsTerminating(const Json& pod) {
  return !TextAt(pod, "metadata", "deletionTimestamp").empty() &&
         !TextAt(pod, "spec", "nodeName").empty();
}

Obstacle AwaitedUnprepare(const Json& pod) {
  return {"it is terminating, and the kubelet cannot finish it without its claims' drivers",
          "if this outlasts its grace period, run kubectl dra-cpu doctor --node " +
              TextAt(pod, "spec", "nodeName")};
}

std::vector<Obstacle> ObstaclesOf(const PodFacts& facts, const Json& allocations,
                                  const EventsByReason& events) {
  std::vector<Obstacle> obstacles;
  if (IsTerminating(facts.pod)) {
    if (!facts.claims.empty()) obstacles.push_back(AwaitedUnprepare(facts.pod));
  } else if (TextAt(facts.pod, "status", "phase") == "Pending") {
    obstacles = ObstaclesToScheduling(facts);
    if (obstacles.empty()) obstacles = ObstaclesToStarting(facts.pod, events);
  } else {
    obstacles = WaitingContainers(facts.pod);
  }
  for (const Json& allocation : allocations) {
    if (!At(allocation, "containers").empty()) continue;
    obstacles.push_back(
        {absl::StrFormat("no container of this pod uses request %s of claim %s",
                         TextAt(allocation, "request"), TextAt(allocation, "claim")),
         absl::StrFormat("to pin one, add {name: %s} to its resources.claims",
                         TextAt(allocation, "podClaim"))});
  }
  return obstacles;
}

bool MayWantCpus(const PodFacts& facts) {
  const std::vector<Json> none;
  return std::ranges::any_of(facts.claims, [&](const PodClaim& claim) {
    return claim.object.is_null() ||
           (At(claim.object, "status", "allocation").is_null() &&
            AsksForCpus(claim.object, facts.cluster ? facts.cluster->classes : none));
  });
}

std::string SummaryOf(const PodFacts& facts, bool has_cpus, bool driver_absent) {
  const std::string node = TextAt(facts.pod, "spec", "nodeName");
  std::string state = node.empty() ? "is waiting for a node"
                      : TextAt(facts.pod, "status", "phase") == "Pending"
                          ? "is waiting to start on node " + node
                          : "is on node " + node;
  if (has_cpus || MayWantCpus(facts)) return state;
  state += "; it has no CPU claim";
  if (driver_absent)
    return state + ", and the driver is not running there, so it may be on any CPU";
  if (facts.neighbours) return state + ", so it gets the shared pool unless pinning is off";
  return node.empty() ? state : state + ", and whether the driver runs there is not known";
}

Observed CurrentlyObserved(const PodFacts& facts, bool driver_absent) {
  if (HasFinished(facts.pod)) return {};
  Observed observed = ObservedOfPod(facts);
  if (driver_absent && !observed.containers.empty()) {
    observed.gap = "the driver is not ready, so its last report may be out of date";
  }
  return observed;
}

}  // namespace

Json ExplainPod(const PodFacts& facts) {
  const std::string phase = TextAt(facts.pod, "status", "phase");
  const std::string node = TextAt(facts.pod, "spec", "nodeName");
  const bool finished = HasFinished(facts.pod);
  const std::optional<Obstacle> absent_driver =
      facts.neighbours ? AbsentDriver(*facts.neighbours, node) : std::nullopt;
  const Json allocations = finished ? Json::array() : AllocatedCpus(facts);
  const Json automatic = AutoClaimData(facts.pod);
  const EventsByReason events = LatestEvents(facts.events);
  const Observed observed = CurrentlyObserved(facts, absent_driver.has_value());
  Json explanation = {
      {"pod", TextAt(facts.pod, "metadata", "name")},
      {"namespace", TextAt(facts.pod, "metadata", "namespace")},
      {"node", node},
      {"phase", phase},
      {"summary", finished ? "has finished, and runs on no CPUs"
                           : SummaryOf(facts, !allocations.empty() || automatic.contains("cpus"),
                                       absent_driver.has_value())},
      {"allocations", allocations},
      {"containers", observed.containers},
      {"problems", Json::array()},
      {"events", Json::array()},
      {"notChecked", facts.gaps}};
  if (facts.neighbours) explanation["driverReady"] = !absent_driver;
  if (!observed.gap.empty()) {
    explanation["notChecked"].push_back("where its containers run: " + observed.gap);
  }
  std::vector<Obstacle> obstacles = ObstaclesOf(facts, allocations, events);
  obstacles.insert(obstacles.end(), observed.obstacles.begin(), observed.obstacles.end());
  if (allocations.empty() && !MayWantCpus(facts)) {
    std::ranges::copy(ObstaclesToAutoClaims(facts.pod), std::back_inserter(obstacles));
  }
  if (automatic.contains("cpus")) {
    explanation["automatic"] = {{"cpus", At(automatic, "cpus")},
                                {"mask", At(automatic, "mask")},
                                {"numaNodes", At(automatic, "numaNodes")}};
  }
  if (absent_driver) obstacles.insert(obstacles.begin(), *absent_driver);
  for (const Obstacle& obstacle : obstacles) {
    explanation["problems"].push_back({{"cause", obstacle.cause}, {"fix", obstacle.fix}});
  }
  const bool healthy = phase == "Running" && obstacles.empty() && observed.gap.empty();
  for (const auto& [reason, event] : events) {
    if (!IsNotable(event) || (healthy && !StillHolds(event, facts))) continue;
    explanation["events"].push_back({{"reason", reason},
                                     {"message", TextAt(event, "message")},
                                     {"time", LastSeen(event)},
                                     {"ageSeconds", AgeOf(event, facts.now).count()}});
  }
  if (facts.cluster && !node.empty()) {
    for (const NodeRoom& room : RoomByNode(*facts.cluster)) {
      if (room.name == node) explanation["nodeFreeCPUs"] = room.free;
    }
  }
  return explanation;
}

}  // namespace dra_cpu::cluster
