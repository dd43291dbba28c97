// Why a container that the kubelet's static policy would pin has no claim. The rules are those of
// the chart's auto-claims-policy.yaml.
#pragma once

#include <vector>

#include "driver/cluster/claim_fit.h"

namespace dra_cpu::cluster {

inline constexpr char kAutoTemplateFix[] =
    "apply manifests/examples/auto-template.yaml in the pod's namespace, or list the namespace in "
    "the chart's autoClaims.namespaces";

// For one namespace.
struct AutoClaimSetup {
  bool known = false;
  bool enabled = false;
  bool opted_in = false;
  bool has_template = false;
};

// Whether the pod is Guaranteed or annotated, and has an app container without an automatic claim.
bool MayExpectAutoClaims(const Json& pod);

// For such a pod. `claims_cpus` is whether any of its claims is for CPUs, or may be.
std::vector<Obstacle> ObstaclesToAutoClaims(const Json& pod, const AutoClaimSetup& setup,
                                            bool claims_cpus);

}  // namespace dra_cpu::cluster
