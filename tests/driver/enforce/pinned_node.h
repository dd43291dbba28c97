#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "driver/enforce/loop.h"
#include "driver/enforce/pinner.h"
#include "tests/fake_runtime/fake_runtime.h"
#include "tests/support/checks.h"
#include "tests/support/hanging_disk.h"
#include "tests/support/machines.h"
#include "tests/support/temp_dir.h"
#include "tests/support/test_clock.h"
#include "tests/test_node/fake_api.h"

namespace dra_cpu::testing {

// A grant whose token is "secret-<claim>-<request>" once ClaimOf() has it.
state::Grant GrantOf(std::string_view cpus, std::string request = "cpus");
state::Claim ClaimOf(const std::string& uid, std::vector<state::Grant> grants);
inline state::Claim ClaimOf(const std::string& uid, std::string_view cpus) {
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

// The loop and the pinner, connected to a fake runtime. The test fails if they broke NRI's rules.
class PinnedNode {
 public:
  explicit PinnedNode(NodeSetup setup = {});
  ~PinnedNode();

  // Also replaces a claim, as a move does. Like the daemon, it waits for the others to leave.
  void Prepare(const state::Claim& claim);
  void PrepareWithoutWaiting(const state::Claim& claim);
  void Unprepare(const std::string& uid);
  void SetMachine(Machine machine);
  void SetOffline(const CpuSet& cpus);
  void SetPod(const state::Pod& pod);
  void RemovePod(const std::string& uid);

  void StopDriver() { driver_.reset(); }
  void StartDriverWithoutWaiting();
  void StartDriver();
  void RestartDriver();
  enforce::Pinner& pinner() { return driver_->pinner; }
  enforce::Loop& loop() { return driver_->loop; }
  enforce::Report Describe() { return pinner().FreshReport(); }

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

  std::vector<std::string> warnings() const;  // Each is "pod: reason".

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
    ~Driver() { loop.Stop(); }

    Watchdog watchdog;
    enforce::Loop loop;
    pinning::Tracker tracker;
    claims::PodWatch pods;
    enforce::StallGuard stall_guard;
    enforce::Pinner pinner;
  };

  enforce::Pinner::Options PinnerOptions(enforce::Loop& loop);
  std::shared_ptr<const state::Pods> pods() const;
  void Publish();

  state::Snapshot snapshot_;
  mutable std::mutex mutex_;
  state::Pods pods_;
  std::vector<std::string> warnings_;
  std::optional<Driver> driver_;
};

}  // namespace dra_cpu::testing
