#include "driver/cluster/pod_facts.h"

#include <algorithm>
#include <set>

#include "driver/api/collection.h"
#include "driver/api/pod_reader.h"
#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/cluster/listing.h"
#include "driver/cluster/node_filter.h"

namespace dra_cpu::cluster {
namespace {

std::string NamespacedPath(std::string_view api, const std::string& name_space,
                           std::string_view resource) {
  return absl::StrFormat("%s/namespaces/%s/%s", api, api::Escape(name_space), resource);
}

// Null if there is no such object.
absl::StatusOr<Json> GetIfPresent(api::Reader& client, const std::string& collection,
                                  const std::string& name) {
  absl::StatusOr<Json> object = client.Get(collection + "/" + api::Escape(name));
  if (absl::IsNotFound(object.status())) object.emplace();
  return object;
}

absl::StatusOr<PodClaim> GatherClaim(api::Reader& client, const std::string& name_space,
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

absl::Status GatherEvents(api::Reader& client, const std::string& name_space, PodFacts& facts) {
  std::vector<std::string> uids = {api::ReadPod(facts.pod).ref.uid};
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

absl::Status GatherNeighbours(api::Reader& client, const std::string& node, PodFacts& facts) {
  ASSIGN_OR_RETURN(api::Listing pods, api::List(client, "/api/v1/pods?fieldSelector=" +
                                                            api::Escape("spec.nodeName=" + node)));
  facts.neighbours = std::move(pods.items);
  return absl::OkStatus();
}

Json TrimNode(const Json& node) {
  return {{"metadata", Only(At(node, "metadata"), {"name", "labels"})}, {"spec", At(node, "spec")}};
}

absl::Status KeepUsableNodes(api::Reader& client, SharedFacts& shared, PodFacts& facts) {
  if (!shared.nodes) shared.nodes = ListTrimmed(client, "/api/v1/nodes", TrimNode);
  RETURN_IF_ERROR(shared.nodes->status());
  std::set<std::string> usable;
  for (const Json& node : **shared.nodes) {
    std::string reason = WhatRulesOut(facts.pod, node);
    for (const PodClaim& claim : facts.claims) {
      if (reason.empty() &&
          !SelectsNode(At(claim.object, "status", "allocation", "nodeSelector"), node)) {
        reason = "the allocation of claim " + claim.name;
      }
    }
    if (reason.empty()) {
      usable.insert(TextAt(node, "metadata", "name"));
    } else {
      ++facts.nodes_ruled_out[reason];
    }
  }
  facts.no_usable_node = usable.empty();
  std::erase_if(facts.cluster->slices, [&](const Json& slice) {
    return !usable.contains(TextAt(slice, "spec", "nodeName"));
  });
  return absl::OkStatus();
}

absl::Status GatherHolders(api::Reader& client, PodFacts& facts) {
  facts.holders = FindHolders(*facts.cluster, facts.pod);
  absl::Status status;
  for (size_t i = 0; i < std::min(facts.holders.size(), kMaxHoldersShown); ++i) {
    Holder& holder = facts.holders[i];
    if (holder.pod.empty()) continue;
    const absl::StatusOr<Json> pod =
        GetIfPresent(client, NamespacedPath("/api/v1", holder.name_space, "pods"), holder.pod);
    status.Update(pod.status());
    if (pod.ok()) holder.priority = IntegerAt(*pod, "spec", "priority");
  }
  return status;
}

}  // namespace

bool HasFinished(const Json& pod) {
  const std::string phase = TextAt(pod, "status", "phase");
  return phase == "Succeeded" || phase == "Failed";
}

absl::StatusOr<PodFacts> GatherPodFacts(api::Reader& client, const std::string& name_space,
                                        const std::string& name, SharedFacts& shared) {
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
  const auto note_gap = [&](std::string_view what, const absl::Status& status) {
    if (!status.ok()) facts.gaps.push_back(Message(Within(what, status)));
  };
  note_gap("cannot list events", GatherEvents(client, name_space, facts));
  const std::string node = TextAt(facts.pod, "spec", "nodeName");
  if (!node.empty() && !HasFinished(facts.pod)) {
    note_gap("whether the driver runs on the node: cannot list its pods",
             GatherNeighbours(client, node, facts));
  }
  if (TextAt(facts.pod, "status", "phase") != "Pending" || facts.claims.empty()) return facts;

  if (!shared.cluster) shared.cluster = ListClusterObjects(client);
  if (!shared.cluster->ok()) {
    facts.gaps.push_back(Message(shared.cluster->status()));
    return facts;
  }
  facts.cluster = **shared.cluster;
  if (node.empty()) {
    note_gap("which nodes the pod may use: cannot list nodes",
             KeepUsableNodes(client, shared, facts));
    note_gap("the holders' priorities: cannot read their pods", GatherHolders(client, facts));
  }
  return facts;
}

}  // namespace dra_cpu::cluster
