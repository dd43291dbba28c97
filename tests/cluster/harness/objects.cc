#include "tests/cluster/harness/objects.h"

#include "absl/strings/str_format.h"
#include "driver/base/names.h"
#include "tests/cluster/harness/wait.h"

namespace dra_cpu::e2e {
namespace {

Json Patched(Json object, const std::string& patch) {
  if (!patch.empty()) object.merge_patch(JsonOf(patch));
  return object;
}

Json Object(const char* api, const char* kind, const std::string& name, const Json& spec) {
  return {{"apiVersion", api}, {"kind", kind}, {"metadata", {{"name", name}}}, {"spec", spec}};
}

Json Selector(const char* attribute, int value) {
  return {{"cel",
           {{"expression",
             absl::StrFormat("device.attributes['dra.cpu'].%s == %d", attribute, value)}}}};
}

Json RequestSpec(const Request& request) {
  Json exactly = {{"deviceClassName", request.device_class}};
  if (request.cpus != 0) exactly["capacity"]["requests"][kCpuCapacity] = request.cpus;
  if (request.numa_node) exactly["selectors"].push_back(Selector("numaNode", *request.numa_node));
  if (request.socket) exactly["selectors"].push_back(Selector("socketID", *request.socket));
  return {{"name", request.name}, {"exactly", Patched(exactly, request.patch)}};
}

Json ClaimSpec(const Claim& claim) {
  Json devices = Json::object();
  for (const Request& request : claim.requests) {
    devices["requests"].push_back(RequestSpec(request));
    if (request.parameters.empty()) continue;
    const Json parameters = {{"cpuConfig", JsonOf(request.parameters)}};
    devices["config"].push_back(
        {{"requests", Words{request.name}},
         {"opaque", {{"driver", kDriverName}, {"parameters", parameters}}}});
  }
  return {{"devices", Patched(devices, claim.patch)}};
}

Json ContainerSpec(const Container& container, const Words& pod_claims) {
  // As PID 1, a bare sleep would ignore SIGTERM.
  const Words idle = {"sh", "-c", "trap exit TERM; sleep infinity & wait"};
  Json spec = {{"name", container.name},
               {"image", container.image},
               {"imagePullPolicy", "Never"},
               {"command", container.command.empty() ? idle : container.command}};
  for (const std::string& claim : container.claims.value_or(pod_claims)) {
    const size_t slash = claim.find('/');
    Json use = {{"name", claim.substr(0, slash)}};
    if (slash != std::string::npos) use["request"] = claim.substr(slash + 1);
    spec["resources"]["claims"].push_back(use);
  }
  if (!container.cpu_request.empty()) spec["resources"]["requests"]["cpu"] = container.cpu_request;
  if (!container.cpu_limit.empty()) spec["resources"]["limits"]["cpu"] = container.cpu_limit;
  for (const auto& [name, value] : container.env) {
    spec["env"].push_back({{"name", name}, {"value", value}});
  }
  return Patched(spec, container.patch);
}

void AddPod(const Pod& pod, Json& items) {
  Json spec = {{"terminationGracePeriodSeconds", 2}, {"automountServiceAccountToken", false}};
  Words claims = pod.shared_claims;
  for (const std::string& name : pod.shared_claims) {
    spec["resourceClaims"].push_back({{"name", name}, {"resourceClaimName", name}});
  }
  for (const Claim& claim : pod.claims) {
    const std::string name = pod.name + "-" + claim.name;
    items.push_back(
        Object("resource.k8s.io/v1", "ResourceClaimTemplate", name, {{"spec", ClaimSpec(claim)}}));
    spec["resourceClaims"].push_back({{"name", claim.name}, {"resourceClaimTemplateName", name}});
    claims.push_back(claim.name);
  }
  for (const Container& container : pod.init_containers) {
    spec["initContainers"].push_back(ContainerSpec(container, claims));
  }
  for (const Container& container : pod.containers) {
    spec["containers"].push_back(ContainerSpec(container, claims));
  }
  items.push_back(Object("v1", "Pod", pod.name, Patched(spec, pod.patch)));
}

}  // namespace

Json JsonOf(const std::string& text) { return OrThrow(ParseJson(text)); }

Pod PodWith(const std::string& name, const Request& request) {
  Pod pod{.name = name};
  pod.claims.push_back({.requests = {request}});
  return pod;
}

Container Guaranteed(const std::string& name, const std::string& cpus) {
  return {
      .name = name, .cpu_limit = cpus, .patch = R"({"resources": {"limits": {"memory": "64Mi"}}})"};
}

Pod GuaranteedPod(const std::string& name, const std::string& cpus) {
  return {.name = name, .containers = {Guaranteed("app", cpus)}};
}

Json ToJson(const Claim& claim) {
  return Object("resource.k8s.io/v1", "ResourceClaim", claim.name, ClaimSpec(claim));
}

Json ToJson(const std::vector<Pod>& pods) {
  Json items = Json::array();
  for (const Pod& pod : pods) AddPod(pod, items);
  return {{"apiVersion", "v1"}, {"kind", "List"}, {"items", items}};
}

}  // namespace dra_cpu::e2e
