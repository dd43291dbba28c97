#include "driver/status/node_status.h"

#include <algorithm>

#include "driver/base/status.h"

namespace dra_cpu::status {

std::vector<std::pair<std::string, std::string>> Conditions::Unmet() const {
  std::vector<std::pair<std::string, std::string>> unmet = {
      {"kubelet", kubelet}, {"slices", slices}, {"runtime", runtime}, {"state", state}};
  std::erase_if(unmet, [](const auto& condition) { return condition.second.empty(); });
  return unmet;
}

model::Findings NodeStatus::With(model::Severity severity) const {
  model::Findings some;
  std::ranges::copy_if(findings, std::back_inserter(some),
                       [&](const model::Finding& one) { return one.severity == severity; });
  return some;
}

bool NodeStatus::IsReadyFor(const model::Claim& claim, uint64_t since) const {
  return revision >= since && !vacating.Intersects(claim.cpus()) &&
         (!claim.tunes_host() || tuned_revision >= since ||
          !snapshot->ledger.contains(claim.ref.uid));
}

absl::Status NodeStatus::CheckEnforceable(const model::Claim& claim) const {
  const auto runs_on_it = [&](const ContainerStatus& container) {
    return container.running && std::ranges::count(container.claim_uids, claim.ref.uid) > 0;
  };
  if (conditions.runtime.empty() || std::ranges::any_of(containers, runs_on_it))
    return absl::OkStatus();
  return absl::UnavailableError(conditions.runtime);
}

Feed::Feed(const Watchdog& watchdog) : watchdog_(watchdog) { Reset(); }

void Feed::Reset() {
  constexpr char kStarting[] = "the driver is starting";
  Set(std::make_shared<const NodeStatus>(
      NodeStatus{.containers_unknown = kStarting, .conditions = {.state = kStarting}}));
}

std::shared_ptr<const NodeStatus> Feed::Current() const {
  const absl::Status hang = watchdog_.Progress();
  if (hang.ok()) return Get();
  const auto status = std::make_shared<NodeStatus>(*Get());
  status->conditions.state = Message(hang);
  return status;
}

}  // namespace dra_cpu::status
