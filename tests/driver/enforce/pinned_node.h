#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "driver/daemon/daemon.h"
#include "driver/enforce/loop.h"
#include "driver/runtime/connections.h"
#include "tests/fake_runtime/fake_runtime.h"
#include "tests/support/checks.h"
#include "tests/support/hanging_disk.h"
#include "tests/support/machines.h"
#include "tests/support/temp_dir.h"
#include "tests/support/test_clock.h"
#include "tests/test_node/fake_api.h"

namespace dra_cpu::testing {

// A grant whose token is "secret-<claim>-<request>" once ClaimOf() has it.
model::Grant GrantOf(std::string_view cpus, std::string request = "cpus");
model::Claim ClaimOf(const std::string& uid, std::vector<model::Grant> grants);
inline model::Claim ClaimOf(const std::string& uid, std::string_view cpus) {
  return ClaimOf(uid, {GrantOf(cpus)});
}

// What CDI injects into a container that names the request.
std::string TokenVariable(const std::string& uid, const std::string& request = "cpus");

inline FakeContainer HolderOf(const std::string& uid, std::string id, int64_t request_millis = 0) {
  return {.id = std::move(id), .env = {TokenVariable(uid)}, .request_millis = request_millis};
}

enum class CgroupAccess { kWritable, kReadOnly, kHidden };

inline auto AnyCgroupAccess() {
  return Catch::Generators::values(
      {CgroupAccess::kWritable, CgroupAccess::kReadOnly, CgroupAccess::kHidden});
}

struct NodeSetup {
  Shape shape = {.sockets = 2, .cores_per_l3 = 4};  // CPUs 0-3 and 4-7; the floor is CPU 0.
  Config config = {.mixed_shared_set = MixedSharedSet::kPool};
  bool named_events = false;
  bool cri = true;
  CgroupAccess cgroups = CgroupAccess::kWritable;
  Locks locks = Locks::kContainerd;
  absl::StatusCode update_error = absl::StatusCode::kUnknown;
  size_t containers_per_synchronize = 1000;
  std::string own_pod_uid;  // Only for the plan.
};

// The loop and the parts that pin, connected to a fake runtime. The test fails if they broke NRI's
// rules.
class PinnedNode {
 public:
  explicit PinnedNode(NodeSetup setup = {});
  ~PinnedNode();

  // Also replaces a claim, as a move does. Like the daemon, it waits for the others to leave.
  void Prepare(const model::Claim& claim);
  void PrepareWithoutWaiting(const model::Claim& claim);
  void Unprepare(const std::string& uid);
  void SetMachine(Machine machine);
  void SetOffline(const CpuSet& cpus);
  void SetPod(const model::Pod& pod);
  void RemovePod(const std::string& uid);

  void StopDriver() { driver_.reset(); }
  void StartDriverWithoutWaiting();
  void StartDriver();
  void RestartDriver();
  runtime::Connections& connections() { return driver_->pinning.connections; }
  enforce::Loop& loop() { return driver_->loop; }
  absl::Status NriStatus() const { return driver_->board.Get().at(model::Part::kNri).error; }

  // As of the last pass, and as of a new one that reads every cpuset.
  status::NodeStatus Last() const { return *driver_->feed.Get(); }
  status::NodeStatus Describe();
  model::Findings Errors() { return Describe().With(model::Severity::kError); }

  void Run(const FakeContainer& container) { Must(runtime.Run(container)); }

  // Whether the container's cgroup gets there with no further event; and the runtime's spec too.
  bool Reaches(const std::string& id, std::string_view cpulist) const;
  bool Stores(const std::string& id, std::string_view cpulist);

  // The first violation, as "reason: message", once there is one.
  std::string AwaitViolation();

  // A file under /run/dra-cpu, as the container sees it.
  std::string LiveFile(const std::string& id, const std::string& name) const;

  // The first word of a file in a pod's cgroup.
  std::string PodCgroup(const std::string& uid, const std::string& file) const;

  std::vector<std::string> Advice();  // Each is "pod: reason".

  const NodeSetup setup;
  const TempDir dir;
  const Paths paths;
  TestClock clock;
  HangingDisk disk;
  FakeRuntime runtime;
  FakeApi api;  // For what shows a graceful stop. The plan has only the pods of SetPod().

 private:
  struct Driver {
    explicit Driver(PinnedNode& node);
    ~Driver() {
      loop.Stop();
      files.Stop();
    }

    Watchdog watchdog;
    model::Board board;
    status::Feed feed;
    usage::Meter meter;
    publish::Metrics metrics;
    Worker files;
    enforce::Loop loop;
    plan::Inputs inputs;
    api::PodWatch pods;
    runtime::StallGuard stall_guard;
    daemon::PinningParts pinning;
  };

  std::shared_ptr<const model::Pods> pods() const;
  void Publish();

  ledger::Snapshot snapshot_;
  mutable std::mutex mutex_;
  model::Pods pods_;

  std::optional<Driver> driver_;
};

}  // namespace dra_cpu::testing
