#include "driver/cluster/unpinned.h"

#include <algorithm>

#include "driver/api/pod_reader.h"
#include "driver/base/status.h"
#include "driver/cluster/auto_claims.h"
#include "driver/cluster/listing.h"
#include "driver/model/automatic.h"

namespace dra_cpu::cluster {
namespace {

// A pod shows its automatic claims only after its containers have started.
constexpr std::chrono::seconds kTimeToShow(10);

struct PinningFacts {
  const PinningScope& scope;
  std::map<std::string, Json> problems;  // Of each claim that has CPUs, by "namespace/name".
  std::set<std::string> labelled_namespaces;
};

Json ProblemsOfClaim(const Json& claim) {
  Json entry;
  for (const Json& result : At(claim, "status", "allocation", "devices", "results")) {
    if (!StandsForCpus(result)) continue;
    entry["claim"] =
        TextAt(claim, "metadata", "namespace") + "/" + TextAt(claim, "metadata", "name");
    for (const Json& problem : At(PreparedData(claim, result), "problems"))
      entry["problems"].push_back(problem);
  }
  return entry;
}

std::optional<Obstacle> ReportedUnpinned(const Json& problems, const model::Pod& pod) {
  for (const Json& problem : problems) {
    if (TextAt(problem, "pod") == pod.ref.name &&
        TextAt(problem, "reason") == NameOf(model::Reason::kNotPinned)) {
      return Obstacle{TextAt(problem, problem.contains("cause") ? "cause" : "message"),
                      TextAt(problem, "fix")};
    }
  }
  return std::nullopt;
}

bool HasAutoClaimsOn(const std::string& node, const model::Pod& pod, const PinningFacts& facts) {
  const auto daemon = facts.scope.daemons.find(node);
  if (daemon == facts.scope.daemons.end() || !daemon->second.auto_claims) return false;
  const std::set<std::string>& listed = daemon->second.auto_namespaces;
  return listed.contains("*") || listed.contains(pod.ref.name_space) ||
         facts.labelled_namespaces.contains(pod.ref.name_space);
}

// For a pod that has no written claim for CPUs.
std::optional<Obstacle> WhyNoAutoClaim(const Json& object, const model::Pod& pod,
                                       const PinningFacts& facts) {
  const Json data = AutoClaimData(object);
  if (!data.is_null()) return ReportedUnpinned(At(data, "problems"), pod);
  const std::string node = TextAt(object, "spec", "nodeName");
  if (facts.scope.standing_by.contains(node)) return std::nullopt;

  bool settled = false;
  bool whole = false;
  for (const auto& [name, container] : pod.containers) {
    if (container.running_since.value_or(facts.scope.now) + kTimeToShow > facts.scope.now) continue;
    settled = true;
    whole |= !container.runs_first && model::WholeCpus(container.request_millis) > 0;
  }
  if (whole && !model::WhyNotAutomatic(pod) && HasAutoClaimsOn(node, pod, facts)) {
    return Obstacle{"it is due an automatic claim, and shows none",
                    "see that the daemon on its node is ready, and may patch pods/status"};
  }
  if (!settled || pod.exclusive != "true") return std::nullopt;
  const std::vector<Obstacle> obstacles = ObstaclesToAutoClaims(object);
  if (obstacles.empty()) return std::nullopt;
  return whole ? obstacles.back() : obstacles.front();
}

std::optional<Obstacle> WhyUnpinned(const Json& object, const model::Pod& pod,
                                    const PinningFacts& facts) {
  std::string unused;
  bool uses_one = false;
  for (const std::string& name : pod.claim_names) {
    const auto problems = facts.problems.find(pod.ref.name_space + "/" + name);
    if (problems == facts.problems.end()) continue;
    if (auto reported = ReportedUnpinned(problems->second, pod)) return reported;
    if (pod.Names({.ref = {pod.ref.name_space, name}})) {
      uses_one = true;
    } else {
      unused = name;
    }
  }
  if (uses_one) return std::nullopt;
  if (unused.empty()) return WhyNoAutoClaim(object, pod, facts);
  return Obstacle{"no container uses its claim " + unused,
                  "name the claim in a container's resources.claims"};
}

Json UnpinnedEntry(const Json& object, const PinningFacts& facts) {
  const std::string node = TextAt(object, "spec", "nodeName");
  if (facts.scope.nodes && !facts.scope.nodes->contains(node)) return nullptr;
  const model::Pod pod = api::ReadPod(object);
  const std::optional<Obstacle> why = pod.ending() ? std::nullopt : WhyUnpinned(object, pod, facts);
  if (!why) return nullptr;
  return {{"namespace", pod.ref.name_space},
          {"pod", pod.ref.name},
          {"node", node},
          {"cause", why->cause},
          {"fix", why->fix}};
}

}  // namespace

absl::StatusOr<std::vector<Json>> ListUnpinnedPods(api::Reader& client, const PinningScope& scope) {
  PinningFacts facts{.scope = scope};
  ASSIGN_OR_RETURN(const std::vector<Json> claims,
                   ListResource(client, "resourceclaims", ProblemsOfClaim));
  for (const Json& claim : claims) facts.problems[TextAt(claim, "claim")] = At(claim, "problems");
  if (std::ranges::any_of(scope.daemons, [](const auto& one) { return one.second.auto_claims; })) {
    ASSIGN_OR_RETURN(
        facts.labelled_namespaces,
        Within("cannot list namespaces", ListNames(client, "/api/v1/namespaces?labelSelector=" +
                                                               api::Escape("dra.cpu/auto=true"))));
  }
  std::string fields = "status.phase=Running";
  if (scope.nodes && scope.nodes->size() == 1) fields += ",spec.nodeName=" + *scope.nodes->begin();
  return Within("cannot list pods",
                ListTrimmed(client, "/api/v1/pods?fieldSelector=" + api::Escape(fields),
                            [&](const Json& pod) { return UnpinnedEntry(pod, facts); }));
}

}  // namespace dra_cpu::cluster
