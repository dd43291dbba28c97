#pragma once

#include <optional>
#include <string>

#include "driver/publish/http_server.h"
#include "driver/publish/metrics.h"
#include "driver/status/node_status.h"

namespace dra_cpu::publish {

// /healthz, /readyz and /metrics, which answer before the daemon has started too. Safe to share
// between threads.
class Probes {
 public:
  Probes(const status::Feed& feed, const Metrics& metrics, const Watchdog& watchdog)
      : feed_(feed), metrics_(metrics), watchdog_(watchdog) {}

  // The daemon does not serve, for this reason.
  void SetWaiting(const std::string& reason) { instead_.Set(Page{503, reason + "\n"}); }

  // It does not yet, but only because another daemon or the kubelet's static policy has the node.
  // That counts as ready, so that a rollout goes on.
  void SetStandingBy() { instead_.Set(Page{.text = "standing by\n"}); }

  // It has released the node. That counts as ready.
  void SetReleased() { instead_.Set(Page{.text = "ok\n"}); }

  // From now on the node's status says whether it is ready.
  void SetServing() { instead_.Set(std::nullopt); }

  HttpServer::Pages pages() const;

 private:
  const status::Feed& feed_;
  const Metrics& metrics_;
  const Watchdog& watchdog_;
  Latest<std::optional<Page>> instead_{Page{503, "starting\n"}};
};

}  // namespace dra_cpu::publish
