#include "driver/ledger/claim_files.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_format.h"
#include "driver/base/json.h"
#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/ledger/format.h"
#include "driver/model/device_identity.h"
#include "driver/model/device_name.h"
#include "driver/model/variables.h"

namespace dra_cpu::ledger {
namespace {

constexpr char kClaimAnnotation[] = "dra.cpu/claim";
constexpr char kAdoptedMetadataKind[] = "dra.cpu/metadata";
constexpr char kLauncherInContainer[] = "/opt/dra-cpu/bin/dra-cpu-exec";

const char* KindOf(const model::Claim& claim) { return claim.adopted ? kAdoptedCdiKind : kCdiKind; }

std::string CdiDeviceName(const model::Claim& claim, const model::Grant& grant) {
  return claim.adopted ? kAdoptedDevicePrefix + claim.ref.uid
                       : claim.ref.uid + "_" + grant.top_level_request();
}

// Devices that set the same variable overwrite each other, so each token has a name of its own.
std::string TokenVariable(const model::Grant& grant) {
  return kTokenVariablePrefix + grant.token.substr(0, 8);
}

std::string MetadataPathInContainer(const model::Claim& claim, const model::Grant& grant) {
  const bool templated = !claim.pod_claim_name.empty();
  return absl::StrFormat("/var/run/kubernetes.io/dra-device-attributes/%s/%s/%s/%s-metadata.json",
                         templated ? "resourceclaimtemplates" : "resourceclaims",
                         templated ? claim.pod_claim_name : claim.ref.name,
                         grant.top_level_request(), kDriverName);
}

cdi::Device MakeCdiDevice(const Paths& paths, const Machine& machine, const model::Claim& claim,
                          const std::vector<const model::Grant*>& grants) {
  const model::Grant& first = *grants.front();
  cdi::Device device{.name = CdiDeviceName(claim, first)};
  CpuSet cpus;
  for (const model::Grant* grant : grants) {
    cpus |= model::CpusInUse(machine, *grant);
    device.env[TokenVariable(*grant)] = grant->token;
  }
  if (claim.adopted) {
    device.env[kClaimVariablePrefix + claim.ref.uid] = cpus.ToString();
    return device;
  }
  device.env.merge(model::CpuVariables(machine, {{claim.ref.uid, cpus}}));
  if (!claim.mounts_left_to_nri) device.mounts = MountsOf(paths, claim, first);
  return device;
}

Json MetadataDevice(const Machine& machine, const model::Grant& grant) {
  Json device;
  device["driver"] = kDriverName;
  device["pool"] = grant.pool;
  device["name"] = model::DeviceName(grant.holding.group);
  Json& attributes = device["attributes"] = model::IdentityAttributes(machine, grant.holding.group);
  attributes["dra.cpu/allocatedNumCPUs"]["int"] = grant.holding.cpus.size();
  attributes["dra.cpu/cpuset"]["string"] = model::CpusInUse(machine, grant).ToString();
  return device;
}

// The object that describes the request of `grant`, on one line.
std::string MetadataLine(const Machine& machine, const model::Claim& claim,
                         const model::Grant& grant, const char* version) {
  Json request;
  for (const model::Grant& other : claim.grants) {
    if (other.top_level_request() != grant.top_level_request()) continue;
    request["name"] = other.request;
    request["devices"].push_back(MetadataDevice(machine, other));
  }
  Json document;
  document["apiVersion"] = absl::StrFormat("metadata.resource.k8s.io/%s", version);
  document["kind"] = "DeviceMetadata";
  Json& metadata = document["metadata"];
  metadata["name"] = claim.ref.name;
  metadata["namespace"] = claim.ref.name_space;
  metadata["uid"] = claim.ref.uid;
  metadata["generation"] = claim.generation;
  if (!claim.pod_claim_name.empty()) document["podClaimName"] = claim.pod_claim_name;
  document["requests"].push_back(std::move(request));
  return Dump(document) + '\n';
}

}  // namespace

std::string CdiDeviceId(const model::Claim& claim, const model::Grant& grant) {
  return cdi::DeviceId(KindOf(claim), CdiDeviceName(claim, grant));
}

std::vector<cdi::Mount> MountsOf(const Paths& paths, const model::Claim& claim,
                                 const model::Grant& grant) {
  if (claim.automatic()) return {{paths.launcher(), kLauncherInContainer}};
  return {{paths.launcher(), kLauncherInContainer},
          {MetadataPath(paths, claim, grant), MetadataPathInContainer(claim, grant)}};
}

bool AreMountsBlocked(const model::Claim& claim, const model::Pods& pods) {
  const auto blocks = [&](const auto& named) {
    const model::PodContainer& container = named.second;
    return container.Names(claim) &&
           std::ranges::any_of(claim.grants, [&](const model::Grant& grant) {
             return model::IsInReadOnlyVolume(container.volumes, kLauncherInContainer) ||
                    model::IsInReadOnlyVolume(container.volumes,
                                              MetadataPathInContainer(claim, grant));
           });
  };
  return std::ranges::any_of(pods, [&](const auto& entry) {
    const model::Pod& pod = *entry.second;
    return !pod.finished && pod.Names(claim) && std::ranges::any_of(pod.containers, blocks);
  });
}

std::filesystem::path SpecPath(const Paths& paths, const model::Claim& claim) {
  const std::string id = (claim.adopted ? kAdoptedDevicePrefix : "") + claim.ref.uid;
  return paths.cdi_dir / cdi::FileName(KindOf(claim), id);
}

cdi::Spec MakeSpec(const Paths& paths, const Machine& machine, const model::Claim& claim) {
  std::map<std::string, std::vector<const model::Grant*>> grants_by_device;
  for (const model::Grant& grant : claim.grants) {
    grants_by_device[CdiDeviceName(claim, grant)].push_back(&grant);
  }
  cdi::Spec spec{.kind = KindOf(claim), .annotations = {{kClaimAnnotation, EncodeClaim(claim)}}};
  for (const auto& [name, grants] : grants_by_device) {
    spec.devices.push_back(MakeCdiDevice(paths, machine, claim, grants));
  }
  return spec;
}

std::optional<model::Claim> ClaimInSpec(const cdi::Spec& spec) {
  const auto annotation = spec.annotations.find(kClaimAnnotation);
  if (annotation == spec.annotations.end()) return std::nullopt;
  absl::StatusOr<model::Claim> claim = DecodeClaim(annotation->second);
  return claim.ok() ? std::optional(*std::move(claim)) : std::nullopt;
}

std::filesystem::path MetadataPath(const Paths& paths, const model::Claim& claim,
                                   const model::Grant& grant) {
  return paths.metadata_dir() / (CdiDeviceName(claim, grant) + ".json");
}

std::map<std::filesystem::path, std::string> MakeMetadata(const Paths& paths,
                                                          const Machine& machine,
                                                          const model::Claim& claim) {
  if (claim.adopted) return {};
  std::map<std::filesystem::path, std::string> files;
  for (const model::Grant& grant : claim.grants) {
    std::string& text = files[MetadataPath(paths, claim, grant)];
    if (!text.empty()) continue;
    // One object for each version of the schema, newest first. Readers take the first they know.
    text = MetadataLine(machine, claim, grant, "v1beta1") +
           MetadataLine(machine, claim, grant, "v1alpha1");
  }
  return files;
}

std::filesystem::path AdoptedMetadataDir(const Paths& paths, const model::Claim& claim) {
  return paths.metadata_dir() / (claim.ref.name_space + "_" + claim.ref.name);
}

absl::StatusOr<std::map<std::filesystem::path, std::string>> MakeAdoptedMetadata(
    const Paths& paths, const Machine& machine, const model::Claim& claim) {
  std::map<std::filesystem::path, std::string> files;
  for (const model::Grant& grant : claim.grants) {
    const std::string request = grant.top_level_request();
    const std::filesystem::path file = AdoptedMetadataDir(paths, claim) / request / "metadata.json";
    if (files.contains(file)) continue;
    files[file] = MetadataLine(machine, claim, grant, "v1alpha1");  // Its readers expect one.
    const cdi::Device device{.name = claim.ref.uid + "_" + request,
                             .mounts = {{file, MetadataPathInContainer(claim, grant)}}};
    ASSIGN_OR_RETURN(files[paths.cdi_dir / (kAdoptedMetadataSpecPrefix + device.name + ".json")],
                     cdi::Encode({.kind = kAdoptedMetadataKind, .devices = {device}}));
  }
  return files;
}

}  // namespace dra_cpu::ledger
