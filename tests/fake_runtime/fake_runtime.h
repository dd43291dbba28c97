// A container runtime without containers: its side of NRI and CRI, on real Unix sockets.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "topology/cpu_set.h"

namespace dra_cpu::testing {

struct FakePod {
  std::string name_space = "default";
  std::string name = "pod";
  std::string uid = "pod-uid";  // Also names its sandbox.
  int64_t limit_millis = 0;     // Written to its cgroup when its first container starts.
  std::string runtime_handler;
  bool best_effort = false;
};

struct FakeMount {
  std::string source;
  std::vector<std::string> options;
};

struct FakeContainer {
  std::string id;  // Also its name.
  FakePod pod;
  std::vector<std::string> env;  // NAME=value, with CDI's variables last.
  int64_t request_millis = 0;    // Sent as CPU shares.
  int64_t limit_millis = 0;      // Sent as a CFS quota.
  std::map<std::string, std::string> annotations;
  std::map<std::string, FakeMount> mounts;  // By destination.
  std::string cpus;                         // The cpuset that it arrives with.
};

// A container as its process sees it or, before its start, would see it.
struct ContainerView {
  CpuSet cpus;
  std::string stored_cpus;   // In the runtime's spec.
  std::string mems;          // Empty unless something set it.
  int64_t limit_millis = 0;  // 0 for no quota.
  std::map<std::string, std::string> env;
  std::map<std::string, FakeMount> mounts;
  int updates = 0;  // How many the driver has sent for it, lost ones included.
};

// Who waits for a container that is stopping. Whatever does so under the NRI lock stalls the node.
enum class Locks {
  kContainerd,  // From 1.7.26 and 2.0.3: a registration, under that lock.
  kCriO,        // That, an update in a reply under the lock too, and a CRI update outside it.
};

struct FakeRuntimeOptions {
  std::filesystem::path socket;
  CpuSet cpus;  // What a container runs on when nothing pins it.

  std::filesystem::path cri_socket;  // Empty for none.

  // If set, running containers have cgroup v2 files under it.
  std::filesystem::path host_root;
  bool writable_cgroups = true;

  bool named_events = false;  // As from containerd 2.3, in place of StateChange.
  Locks locks = Locks::kContainerd;

  absl::StatusCode update_error = absl::StatusCode::kUnknown;  // For FailUpdates().

  size_t containers_per_synchronize = 1000;  // A longer list is split.

  // Far above containerd's 2 s, so that a busy machine fails no test.
  std::chrono::milliseconds request_timeout = std::chrono::seconds(30);
};

// Listens from construction. Like containerd, it runs one event or Synchronize at a time, goes on
// without a plugin that fails to answer, and silently loses updates to containers that are being
// created or started. All methods are safe from any thread; an unknown id throws.
class FakeRuntime {
 public:
  explicit FakeRuntime(FakeRuntimeOptions options);
  ~FakeRuntime();

  // Each returns once the plugins' replies are applied. Run() is Create() and Start().
  absl::Status Run(const FakeContainer& container);
  absl::Status Create(const FakeContainer& container);
  void Start(const std::string& id);
  void Stop(const std::string& id);
  void Remove(const std::string& id);  // Stops it first.
  void RemovePod(const FakePod& pod);  // Its containers go without events of their own.

  // The kubelet's UpdateContainerResources. An empty `cpus` leaves the cpuset alone.
  void Resize(const std::string& id, int64_t request_millis, int64_t limit_millis,
              const CpuSet& cpus = {}, const std::string& mems = "");

  // The halves of Create() and Start(). Updates that arrive between two halves are lost.
  absl::Status BeginCreate(const FakeContainer& container);
  void FinishCreate(const std::string& id);
  void BeginStart(const std::string& id);  // Makes the cgroup, before any event says so.
  void FinishStart(const std::string& id);

  // Begins a graceful stop, which lasts until Stop(). No event tells of it.
  void BeginStop(const std::string& id);

  // Drops every plugin and removes the sockets. Containers keep running, and can still be changed.
  void Shutdown();
  void Listen();
  void Restart();

  // Faults.
  void DropEvents(bool drop);
  void ForgetPlugins();  // Their sockets stay open, as after a late Synchronize on containerd 1.7.
  void HangCriUpdates(bool hang);
  void FailUpdates(const std::string& id, int count);
  void SetCgroupCpus(const std::string& id, const CpuSet& cpus);

  ContainerView Inspect(const std::string& id) const;
  CpuSet CpusOf(const std::string& id) const { return Inspect(id).cpus; }

  // The names of the plugins that are connected and synchronized.
  std::vector<std::string> plugins() const;
  int synchronizations() const;
  int stalls() const;  // How often the NRI lock has been held through a graceful stop.

  // What plugins did that would have hurt a real runtime. A test should end with none.
  std::vector<std::string> violations() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace dra_cpu::testing
