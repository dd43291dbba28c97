#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "driver/api/client.h"
#include "driver/claims/outbox.h"
#include "driver/claims/pod_event.h"
#include "driver/daemon/metrics.h"
#include "driver/state/keeper.h"

namespace dra_cpu::daemon {

// Tells people what happened, in claim statuses, pod Events, metrics and the log. Safe to share
// between threads; no method blocks.
class Announcer {
 public:
  Announcer(std::string node_name, api::Client& client, claims::Outbox& outbox,
            const state::Keeper& keeper, Metrics& metrics);

  void Announce(const state::Change& change);
  void Tell(claims::PodEvent event);

 private:
  void ShowStatus(const state::ObjectRef& claim);
  void AnnounceGrant(const state::Claim& claim);
  void TellPods(const state::Claim& claim, claims::Severity severity, const char* reason,
                const std::string& news);

  const std::string node_name_;
  api::Client& client_;
  claims::Outbox& outbox_;
  const state::Keeper& keeper_;
  Metrics& metrics_;
  std::atomic<uint64_t> event_count_ = 0;
};

// Completes "claim NAME ..." for a claim that is stranded on `lost`.
std::string DescribeStranding(const CpuSet& lost);

}  // namespace dra_cpu::daemon
