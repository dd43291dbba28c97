#pragma once

#include <string>

#include "driver/config/paths.h"
#include "driver/runtime/cri/poller.h"
#include "driver/runtime/nri/event_handler.h"
#include "driver/runtime/nri/plugin.h"
#include "driver/runtime/stall_guard.h"

namespace dra_cpu::runtime {

// Owns the two connections to the runtime. From construction to destruction they tell `inputs` of
// the containers, and `board` how they fare.
class Connections {
 public:
  // `own_pod_uid` is empty outside a pod.
  Connections(Paths paths, std::string own_pod_uid, nri::EventHandler::Hooks hooks,
              plan::Inputs& inputs, StallGuard& guard, model::Board& board, const Clock& clock,
              Watchdog& watchdog);
  ~Connections() { poller_.Stop(); }  // It and the plugin call each other.

  cri::Client& cri() { return cri_; }
  nri::Plugin& nri() { return plugin_; }

 private:
  nri::Plugin::Options PluginOptions(plan::Inputs& inputs, StallGuard& guard);

  const Paths paths_;
  cri::Client cri_;
  nri::EventHandler handler_;
  cri::Poller poller_;
  nri::Plugin plugin_;
};

}  // namespace dra_cpu::runtime
