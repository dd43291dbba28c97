#include "driver/publish/observed.h"

#include <set>
#include <utility>

#include "driver/model/automatic.h"

namespace dra_cpu::publish {
namespace {

// The server takes 10 KiB of data for each entry of a claim's status.
constexpr size_t kMaxListBytes = 3500;
constexpr size_t kMaxNotTunedBytes = 1500;

void Append(Json& observed, const std::string& list, Json item, size_t max_bytes = kMaxListBytes) {
  if (Dump(At(observed, list)).size() + Dump(item).size() <= max_bytes) {
    observed[list].push_back(std::move(item));
  } else {
    observed["incomplete"] = true;
  }
}

// A finding may name no pod, or a claim that its pod did not get.
std::set<std::string> KeysOf(const model::Ledger& ledger, const model::ObjectRef& pod,
                             const std::vector<std::string>& claims) {
  std::set<std::string> keys;
  for (const std::string& uid : claims) {
    const bool automatic = ledger.contains(uid) && ledger.at(uid)->automatic();
    const model::ObjectRef& owner = automatic ? ledger.at(uid)->pods.front() : pod;
    keys.insert(model::IsAutoClaimOf(owner, uid) ? owner.uid : uid);
  }
  return keys;
}

}  // namespace

std::map<std::string, Json> ObservedOfClaims(const status::NodeStatus& status) {
  std::map<std::string, Json> observed;
  for (const status::ContainerStatus& container : status.containers) {
    if (!status.containers_unknown.empty() || !container.running || container.claim_uids.empty())
      continue;
    Json item = {{"pod", container.pod.name}, {"name", container.name}, {"mixed", container.mixed}};
    if (!container.actual.empty()) item["cpuset"] = container.actual.ToString();
    for (const std::string& key :
         KeysOf(status.snapshot->ledger, container.pod, container.claim_uids)) {
      Append(observed[key], "containers", item);
    }
  }
  for (const model::Finding& finding : status.findings) {
    if (finding.severity < model::Severity::kWarning) continue;
    for (const std::string& key : KeysOf(status.snapshot->ledger, finding.pod, finding.claims)) {
      if (finding.reason == model::Reason::kNotTuned) {
        Append(observed[key], "notTuned", finding.Message(), kMaxNotTunedBytes);
      } else {
        Append(observed[key], "problems",
               {{"pod", finding.pod.name},
                {"reason", NameOf(finding.reason)},
                {"message", finding.Message()},
                {"cause", finding.cause},
                {"fix", finding.fix}});
      }
    }
  }
  return observed;
}

}  // namespace dra_cpu::publish
