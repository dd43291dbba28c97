#include "driver/publish/status_entries.h"

#include <algorithm>

#include "driver/api/claim_object.h"
#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/model/device_name.h"
#include "proto/resource_claim.pb.h"
#include "topology/numa.h"

namespace dra_cpu::publish {
namespace {

// The server refuses an entry whose key is not that of an allocation result.
bool IsAllocated(const StatusEntry& entry, const k8s::ResourceClaimStatus& status) {
  return std::ranges::any_of(status.allocation().devices().results(), [&](const auto& result) {
    return result.driver() == kDriverName && result.pool() == entry.pool &&
           result.device() == entry.device && result.share_id() == entry.share_id;
  });
}

std::vector<StatusEntry> OwnEntries(const k8s::ResourceClaimStatus& status) {
  std::vector<StatusEntry> entries;
  for (const k8s::DeviceStatus& device : status.devices()) {
    if (device.driver() != kDriverName) continue;
    entries.push_back({device.pool(), device.device(), device.share_id(), device.data().text()});
  }
  return entries;
}

void SetOwnEntries(const std::vector<StatusEntry>& entries, k8s::ResourceClaimStatus& status) {
  auto& devices = *status.mutable_devices();
  const auto own = std::ranges::remove(devices, kDriverName, &k8s::DeviceStatus::driver);
  devices.erase(own.begin(), own.end());
  for (const StatusEntry& entry : entries) {
    k8s::DeviceStatus& device = *devices.Add();
    device.set_driver(kDriverName);
    device.set_pool(entry.pool);
    device.set_device(entry.device);
    if (!entry.share_id.empty()) device.set_share_id(entry.share_id);
    device.mutable_data()->set_text(entry.data);
  }
}

}  // namespace

std::vector<StatusEntry> StatusEntries(const Machine& machine, const model::Claim& claim,
                                       const Json& observed) {
  std::vector<StatusEntry> entries;
  for (const model::Grant& grant : claim.grants) {
    const CpuSet& cpus = grant.holding.cpus;
    Json data = observed;
    data["cpus"] = cpus.ToString();
    data["mask"] = cpus.ToMask(machine.mask_width);
    data["numaNodes"] = NodesOf(machine, cpus).ToString();
    if (grant.options.one_thread) data["idleSiblings"] = IdleSiblings(machine, grant).ToString();
    if (!grant.memory.empty()) data["memory"] = grant.memory.ToJson();
    entries.push_back(
        {grant.pool, model::DeviceName(grant.holding.group), grant.share_id, Dump(data)});
  }
  return entries;
}

// The server compares opaque parameters byte by byte, and its JSON drops their spaces. So no write
// in JSON, not even a patch, can leave every claim's allocation as it was.
absl::Status WriteStatus(api::Client& client, const model::ObjectRef& claim,
                         std::vector<StatusEntry> entries) {
  const std::string path = api::PathOf(claim);
  const absl::StatusOr<std::string> body = client.GetProtobuf(path);
  if (absl::IsNotFound(body.status())) return absl::OkStatus();
  RETURN_IF_ERROR(body.status());
  k8s::ClaimEnvelope envelope;
  if (!body->starts_with(api::kProtobufMagic) ||
      !envelope.ParseFromString(body->substr(api::kProtobufMagic.size()))) {
    return absl::InternalError("the API server did not send the claim as protobuf");
  }
  if (envelope.claim().metadata().uid() != claim.uid) return absl::OkStatus();

  k8s::ResourceClaimStatus& status = *envelope.mutable_claim()->mutable_status();
  std::erase_if(entries, [&](const StatusEntry& entry) { return !IsAllocated(entry, status); });
  if (entries.empty() || entries == OwnEntries(status)) return absl::OkStatus();
  SetOwnEntries(entries, status);
  // The claim keeps its resourceVersion, so this cannot overwrite another driver's later write.
  return client.PutProtobuf(path + "/status",
                            std::string(api::kProtobufMagic) + envelope.SerializeAsString());
}

}  // namespace dra_cpu::publish
