#include "driver/claims/status_entries.h"

#include <algorithm>
#include <array>
#include <vector>

#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/claims/allocation.h"
#include "driver/state/device_name.h"
#include "topology/numa.h"

namespace dra_cpu::claims {
namespace {

// The server refuses an entry whose key is not that of an allocation result.
bool IsAllocated(const Json& entry, const Json& results) {
  return std::ranges::any_of(results, [&](const Json& result) {
    return std::ranges::all_of(std::array{"driver", "pool", "device", "shareID"},
                               [&](const char* key) { return At(entry, key) == At(result, key); });
  });
}

Json StatusEntry(const Machine& machine, const state::Grant& grant) {
  const CpuSet& cpus = grant.holding.cpus;
  Json entry = {{"driver", kDriverName},
                {"pool", grant.pool},
                {"device", state::DeviceName(grant.holding.group)},
                {"data",
                 {{"cpus", cpus.ToString()},
                  {"mask", cpus.ToMask(machine.mask_width)},
                  {"numaNodes", NodesOf(machine, cpus).ToString()}}}};
  if (!grant.share_id.empty()) entry["shareID"] = grant.share_id;
  return entry;
}

}  // namespace

absl::Status WriteStatus(api::Client& client, const Machine& machine, const state::Claim& claim) {
  const std::string path = PathOf(claim.ref);
  absl::StatusOr<Json> object = client.Get(path);
  if (absl::IsNotFound(object.status())) return absl::OkStatus();
  RETURN_IF_ERROR(object.status());
  if (TextAt(*object, "metadata", "uid") != claim.ref.uid) return absl::OkStatus();

  Json entries = Json::array();
  std::vector<Json> shown;
  for (const Json& entry : At(*object, "status", "devices")) {
    if (TextAt(entry, "driver") == kDriverName) {
      shown.push_back(At(entry, "data"));
    } else {
      entries.push_back(entry);
    }
  }
  std::vector<Json> wanted;
  for (const state::Grant& grant : claim.grants) {
    Json entry = StatusEntry(machine, grant);
    if (!IsAllocated(entry, ResultsOf(*object))) continue;
    wanted.push_back(entry["data"]);
    entries.push_back(std::move(entry));
  }
  if (wanted.empty() || wanted == shown) return absl::OkStatus();

  // The object keeps its resourceVersion, so this cannot overwrite another driver's later write.
  (*object)["status"]["devices"] = std::move(entries);
  return client.Send({api::Method::kPut, path + "/status", *std::move(object)}).status();
}

}  // namespace dra_cpu::claims
