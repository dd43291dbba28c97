// The installed driver, handled as an operator would. Calls throw as Rig's do.
#pragma once

#include <chrono>
#include <map>
#include <string>

#include "driver/base/json.h"
#include "tests/cluster/harness/rig.h"

namespace dra_cpu::e2e {

class Driver {
 public:
  explicit Driver(const Rig& rig) : rig_(rig) {}

  // The daemon's pod, and in a rollout the oldest that is not being deleted; null if there is none.
  Json GetPod() const;

  // Its log, after that of its previous container.
  std::string Logs() const;

  // Runs `dra-cpu ARGUMENTS` in its container.
  Output Command(const Words& arguments) const;

  // GETs "/healthz", "/readyz" or "/metrics" through the API server.
  Output Fetch(const std::string& path) const;

  // Runs kubectl with the credentials of the daemon's pod.
  Output KubectlAsDaemon(const Words& arguments, const std::string& input = "") const;

  void AwaitReady() const;
  void AwaitRollout() const;  // Until the new daemon is the only one, and ready.
  void DeletePod() const;

  // Each returns when a new daemon is ready. Restart deletes the pod; Kill sends SIGKILL.
  void Restart() const;
  void Kill() const;

  // Upgrades the release to the chart's defaults plus `values`, each as for --set, such as
  // "driverConfig.reservedCPUs=0". Upgrade also waits for the rollout.
  void Upgrade(const Words& values);
  void UpgradeWithoutWaiting(const Words& values);
  const Words& values() const { return values_; }

  // The API server reloads admission policies once a second, and does not tell when it has. This
  // waits until the last upgrade is well over that long ago.
  void AwaitPolicies() const;

  // This node's ResourceSlices, as an array.
  Json Slices() const;

  // The published dra.cpu/cpu of each device, budgets included, by name.
  std::map<std::string, int> Capacities() const;

 private:
  Rig rig_;
  Words values_;
  std::chrono::steady_clock::time_point upgraded_;
};

// The dra.cpu/cpu of each device in an array of ResourceSlices, by name.
std::map<std::string, int> CapacitiesOf(const Json& slices);

}  // namespace dra_cpu::e2e
