#include "driver/cli/pod_facts.h"

#include "driver/api/collection.h"
#include "driver/base/names.h"
#include "driver/base/status.h"

namespace dra_cpu::cli {
namespace {

std::string NamespacedPath(std::string_view api, const std::string& name_space,
                           std::string_view resource) {
  return absl::StrFormat("%s/namespaces/%s/%s", api, api::Escape(name_space), resource);
}

// Null if there is no such object.
absl::StatusOr<Json> GetIfPresent(api::Client& client, const std::string& collection,
                                  const std::string& name) {
  absl::StatusOr<Json> object = client.Get(collection + "/" + api::Escape(name));
  if (absl::IsNotFound(object.status())) object.emplace();
  return object;
}

absl::StatusOr<PodClaim> GatherClaim(api::Client& client, const std::string& name_space,
                                     const Json& pod, const Json& entry) {
  PodClaim claim = {.entry = TextAt(entry, "name"),
                    .name = TextAt(entry, "resourceClaimName"),
                    .template_name = TextAt(entry, "resourceClaimTemplateName")};
  for (const Json& made : At(pod, "status", "resourceClaimStatuses")) {
    if (claim.name.empty() && TextAt(made, "name") == claim.entry) {
      claim.name = TextAt(made, "resourceClaimName");
    }
  }
  if (!claim.name.empty()) {
    ASSIGN_OR_RETURN(
        claim.object,
        GetIfPresent(client, NamespacedPath(kResourceApi, name_space, "resourceclaims"),
                     claim.name));
  } else if (!claim.template_name.empty()) {
    ASSIGN_OR_RETURN(
        const Json found,
        GetIfPresent(client, NamespacedPath(kResourceApi, name_space, "resourceclaimtemplates"),
                     claim.template_name));
    claim.template_missing = found.is_null();
  }
  return claim;
}

absl::Status GatherEvents(api::Client& client, const std::string& name_space, PodFacts& facts) {
  std::vector<std::string> uids = {TextAt(facts.pod, "metadata", "uid")};
  for (const PodClaim& claim : facts.claims) {
    if (!claim.object.is_null()) uids.push_back(TextAt(claim.object, "metadata", "uid"));
  }
  for (const std::string& uid : uids) {
    ASSIGN_OR_RETURN(
        const api::Listing events,
        api::List(client, NamespacedPath("/api/v1", name_space, "events") +
                              "?fieldSelector=" + api::Escape("involvedObject.uid=" + uid)));
    facts.events.insert(facts.events.end(), events.items.begin(), events.items.end());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<PodFacts> GatherPodFacts(api::Client& client, const std::string& name_space,
                                        const std::string& name) {
  if (name.empty()) return Invalid("the pod's name is empty");
  PodFacts facts;
  ASSIGN_OR_RETURN(facts.pod,
                   GetIfPresent(client, NamespacedPath("/api/v1", name_space, "pods"), name));
  if (facts.pod.is_null()) {
    return absl::NotFoundError(absl::StrFormat(
        "there is no pod \"%s\" in namespace \"%s\"; check the name, or pass -n NAMESPACE", name,
        name_space));
  }
  for (const Json& entry : At(facts.pod, "spec", "resourceClaims")) {
    ASSIGN_OR_RETURN(PodClaim claim, GatherClaim(client, name_space, facts.pod, entry));
    facts.claims.push_back(std::move(claim));
  }
  if (const absl::Status status = GatherEvents(client, name_space, facts); !status.ok()) {
    facts.gaps.push_back("cannot list events: " + Message(status));
  }
  if (TextAt(facts.pod, "status", "phase") != "Pending" || facts.claims.empty()) return facts;

  if (absl::StatusOr<ClusterObjects> cluster = ListClusterObjects(client); cluster.ok()) {
    facts.cluster = *std::move(cluster);
  } else {
    facts.gaps.push_back(Message(cluster.status()));
  }
  return facts;
}

}  // namespace dra_cpu::cli
