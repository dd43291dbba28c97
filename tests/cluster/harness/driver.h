// The installed driver, handled as an operator would. Calls throw as Rig's do.
#pragma once

#include <map>
#include <string>

#include "driver/base/json.h"
#include "tests/cluster/harness/rig.h"

namespace dra_cpu::cluster {

class Driver {
 public:
  explicit Driver(const Rig& rig) : rig_(rig) {}

  // The daemon's pod; null if there is none.
  Json GetPod() const;

  // Its log, after that of its previous container.
  std::string Logs() const;

  // Runs `dra-cpu ARGUMENTS` in its container.
  Output Command(const Words& arguments) const;

  // GETs "/healthz", "/readyz" or "/metrics" through the API server.
  Output Fetch(const std::string& path) const;

  void AwaitReady() const;

  // Each returns when a new daemon is ready. Restart deletes the pod; Kill sends SIGKILL.
  void Restart() const;
  void Kill() const;

  // Upgrades the release to the chart's defaults plus `values`, each as for --set, such as
  // "driverConfig.reservedCPUs=0". Upgrade also waits for the rollout.
  void Upgrade(const Words& values);
  void UpgradeWithoutWaiting(const Words& values);
  const Words& values() const { return values_; }

  // This node's ResourceSlices, as an array.
  Json Slices() const;

  // The published dra.cpu/cpu of each device, budgets included, by name.
  std::map<std::string, int> Capacities() const;

 private:
  Rig rig_;
  Words values_;
};

}  // namespace dra_cpu::cluster
