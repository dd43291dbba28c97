// A second Node in a rig, of any shape, for tests that need many CPUs and no containers. The API
// server, the scheduler and the daemon are real; its sysfs, kubelet and runtime are stand-ins.
#pragma once

#include <optional>
#include <string>

#include "driver/config/paths.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/fake_runtime/fake_runtime.h"
#include "tests/support/machines.h"
#include "tests/test_node/fake_kubelet.h"

namespace dra_cpu::e2e {

inline constexpr char kModelNodeName[] = "model-node";

// Two sockets of two NUMA nodes, each with four CPUs.
inline constexpr testing::Shape kSixteenCpus = {
    .sockets = 2, .nodes_per_socket = 2, .cores_per_l3 = 2, .threads_per_core = 2};

// The Node is tainted, so only the pods of ModelPod() go there.
class ModelNode {
 public:
  // `config` is the text of the daemon's configuration file.
  ModelNode(const Rig& rig, const testing::Shape& shape, const std::string& config = "");
  ~ModelNode();
  ModelNode(const ModelNode&) = delete;
  ModelNode& operator=(const ModelNode&) = delete;

  // Creates the Node object, and returns its UID. The constructor has done so once.
  std::string Register() const;

  // Waits until the daemon is ready, which means that the server has taken its slices.
  void AwaitReady() const;

  // The daemon's "/readyz" or "/metrics", whatever the HTTP status.
  std::string Fetch(const std::string& path) const;
  std::string Logs() const { return daemon_->Printed(); }
  Json Slices() const;
  std::map<std::string, int> Capacities() const;  // By device.

  // As the kubelet would, for an allocated ResourceClaim. Prepare returns the granted CPUs.
  absl::StatusOr<CpuSet> Prepare(const Json& claim);
  void Unprepare(const Json& claim);

  testing::FakeRuntime& runtime() { return *runtime_; }

 private:
  Rig rig_;
  testing::TempDir root_;
  Paths paths_;
  std::string port_;
  std::optional<testing::FakeRuntime> runtime_;
  std::optional<Process> daemon_;
  std::optional<testing::FakeKubelet> kubelet_;
};

// A pod for the model node that uses the ResourceClaim of its own name. It never starts.
Pod ModelPod(const std::string& name);

// Creates that pod, and returns its claim once the scheduler has allocated it.
Json Schedule(const Namespace& space, const std::string& name);

// The CPUs that a claim was allocated, by device. Budgets are included.
std::map<std::string, int> Consumed(const Json& claim);

}  // namespace dra_cpu::e2e
