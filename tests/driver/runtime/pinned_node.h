#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "driver/runtime/plugin.h"
#include "tests/fake_runtime/fake_runtime.h"
#include "tests/support/checks.h"
#include "tests/support/machines.h"
#include "tests/support/temp_dir.h"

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

struct NodeSetup {
  Shape shape = {.sockets = 2, .cores_per_l3 = 4};  // CPUs 0-3 and 4-7; the floor is CPU 0.
  Config config = {.mixed_shared_set = MixedSharedSet::kPool};
  std::string nri_version;
  std::string containerd_version;
  bool readable_cgroups = true;
  size_t containers_per_synchronize = 1000;
};

// A connected plugin and a fake runtime. The test fails if the plugin broke any of NRI's rules.
class PinnedNode {
 public:
  explicit PinnedNode(NodeSetup setup = {});
  ~PinnedNode();

  void Prepare(const state::Claim& claim);  // Or replaces it, as a move does.
  void Unprepare(const std::string& uid);
  void SetMachine(Machine machine);
  void SetOffline(const CpuSet& cpus);

  void StopDriver() { plugin.reset(); }
  void StartDriver();
  void RestartDriver();

  void Run(const FakeContainer& container) { Must(runtime.Run(container)); }

  // Whether the container gets there with no further event.
  bool Reaches(const std::string& id, std::string_view cpulist) const;

  // A file under /run/dra-cpu, as the container sees it.
  std::string LiveFile(const std::string& id, const std::string& name) const;

  std::vector<std::string> warnings() const;  // Each is "pod: reason".

  const NodeSetup setup;
  const TempDir dir;
  const Paths paths;
  FakeRuntime runtime;
  std::optional<runtime::Plugin> plugin;

 private:
  void Publish();

  state::Snapshot snapshot_;
  mutable std::mutex mutex_;
  std::vector<std::string> warnings_;
};

}  // namespace dra_cpu::testing
