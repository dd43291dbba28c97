#include "driver/cluster/auto_claims.h"

#include <algorithm>
#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "driver/base/names.h"
#include "driver/base/quantity.h"

namespace dra_cpu::cluster {
namespace {

constexpr char kOptIn[] = "annotate it with dra.cpu/exclusive: \"true\"";

std::string ExclusiveAnnotation(const Json& pod) {
  return absl::AsciiStrToLower(TextAt(pod, "metadata", "annotations", "dra.cpu/exclusive"));
}

bool HasAutoClaim(const Json& claims) {
  return std::ranges::any_of(
      claims, [](const Json& claim) { return TextAt(claim, "name").starts_with(kAutoClaimName); });
}

int64_t RequestedMillis(const Json& container) {
  return MilliOf(At(container, "resources", "requests", "cpu")).value_or(0);
}

bool RequestsWholeCpus(const Json& container) {
  return RequestedMillis(container) > 0 && RequestedMillis(container) % 1000 == 0;
}

// The scheduler's binding leaves no record of who set the field.
bool NamedItsNode(const Json& pod) {
  return !At(pod, "metadata", "annotations", "kubernetes.io/config.mirror").is_null() ||
         std::ranges::any_of(At(pod, "metadata", "managedFields"), [](const Json& entry) {
           return !At(entry, "fieldsV1", "f:spec", "f:nodeName").is_null();
         });
}

std::optional<Obstacle> ObstacleInPod(const Json& pod) {
  const std::string annotation = ExclusiveAnnotation(pod);
  if (annotation == "false") {
    return Obstacle{"its annotation dra.cpu/exclusive: \"false\" opts it out of automatic claims",
                    "to pin it, remove that"};
  }
  if (NamedItsNode(pod)) {
    return Obstacle{"it names its node, so the scheduler could not allocate an automatic claim",
                    "use a nodeSelector on kubernetes.io/hostname; a static pod cannot be pinned"};
  }
  if (annotation == "true") return std::nullopt;
  if (TextAt(pod, "status", "qosClass") != "Guaranteed") {
    return Obstacle{
        absl::StrFormat("dra.cpu/exclusive is \"%.20s\", which means nothing", annotation),
        "write \"true\" or \"false\""};
  }
  if (!At(pod, "spec", "resourceClaims").empty()) {
    return Obstacle{"it has claims of its own, and admission cannot see that none is for CPUs",
                    absl::StrFormat("add CPUs to one of them, or %s", kOptIn)};
  }
  if (!At(pod, "spec", "resources").empty()) {
    return Obstacle{"it has pod-level resources, which the static policy does not pin either",
                    kOptIn};
  }
  return std::nullopt;
}

std::vector<Obstacle> ObstaclesInSetup(const AutoClaimSetup& setup, const std::string& name_space) {
  if (!setup.known) return {{"it has no automatic claim", "see docs/auto-claims.md"}};
  if (!setup.enabled) {
    return {{"automatic claims are off in this cluster",
             "set the chart's autoClaims.enabled and autoClaims.namespaces, and recreate the pod"}};
  }
  std::vector<Obstacle> obstacles;
  if (!setup.opted_in) {
    obstacles.push_back(
        {absl::StrFormat("namespace %s lacks the label dra.cpu/auto=true", name_space),
         "add it, or list the namespace in the chart's autoClaims.namespaces; then recreate the "
         "pod"});
  }
  if (!setup.has_template) {
    obstacles.push_back({absl::StrFormat("namespace %s lacks the ResourceClaimTemplate %s",
                                         name_space, kAutoClaimName),
                         kAutoTemplateFix});
  }
  if (!obstacles.empty()) return obstacles;
  return {{"it was created before its namespace had automatic claims", "recreate the pod"}};
}

}  // namespace

bool MayExpectAutoClaims(const Json& pod) {
  return (TextAt(pod, "status", "qosClass") == "Guaranteed" || !ExclusiveAnnotation(pod).empty()) &&
         !std::ranges::all_of(At(pod, "spec", "containers"), [](const Json& container) {
           return HasAutoClaim(At(container, "resources", "claims"));
         });
}

std::vector<Obstacle> ObstaclesToAutoClaims(const Json& pod, const AutoClaimSetup& setup,
                                            bool claims_cpus) {
  const bool was_given = HasAutoClaim(At(pod, "spec", "resourceClaims"));
  if (claims_cpus && !was_given) return {};
  const Json& containers = At(pod, "spec", "containers");
  if (!was_given && std::ranges::any_of(containers, RequestsWholeCpus)) {
    if (std::optional<Obstacle> obstacle = ObstacleInPod(pod)) return {*std::move(obstacle)};
    return ObstaclesInSetup(setup, TextAt(pod, "metadata", "namespace"));
  }
  std::vector<Obstacle> obstacles;
  for (const Json& container : containers) {
    if (RequestsWholeCpus(container)) continue;
    obstacles.push_back(
        {absl::StrFormat("container %s requests %dm of CPU, so it gets no automatic claim",
                         TextAt(container, "name"), RequestedMillis(container)),
         "to pin it, request a whole number of CPUs"});
  }
  return obstacles;
}

}  // namespace dra_cpu::cluster
