// How a daemon is set up, as far as its pod tells.
#pragma once

#include <set>
#include <string>

#include "driver/base/json.h"

namespace dra_cpu::cluster {

struct DaemonSettings {
  bool auto_claims = false;
  bool reschedules = false;
  std::set<std::string> auto_namespaces;  // "*" stands for all.
};

// From a pod or a pod template of the chart's. What cannot be read counts as off.
DaemonSettings SettingsOfDaemon(const Json& pod);

}  // namespace dra_cpu::cluster
