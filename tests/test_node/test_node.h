#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <mutex>
#include "driver/daemon/daemon.h"
#include "tests/fake_runtime/fake_runtime.h"
#include "tests/support/checks.h"
#include "tests/support/machines.h"
#include "tests/support/temp_dir.h"
#include "tests/support/test_clock.h"
#include "tests/test_node/claim_builder.h"
#include "tests/test_node/fake_api.h"
#include "tests/test_node/fake_kubelet.h"
#include "tests/test_node/faulty_disk.h"

namespace dra_cpu::testing {

// 16 CPUs. Socket 0 has NUMA nodes 0 (CPUs 0-3) and 1 (4-7); socket 1 has 2 (8-11) and 3 (12-15).
inline constexpr Shape kTwoSockets = {
    .sockets = 2, .nodes_per_socket = 2, .cores_per_l3 = 2, .threads_per_core = 2};

// A whole daemon on real files and sockets, between a fake kubelet, runtime and API server. Claims
// go by name, and a claim's container is called the same.
class TestNode {
 public:
  enum class Boot { kNow, kLater };

  explicit TestNode(const Shape& shape = kTwoSockets, Config config = {}, Boot boot = Boot::kNow);
  ~TestNode();

  // Starts the daemon, stopping any that runs, and waits until the runtime knows it.
  absl::Status Start();
  void Stop();

  // The halves of Start(): the daemon's, and the kubelet's.
  absl::Status StartUnregistered();
  void Register();

  // What the scheduler and the kubelet do.
  void Allocate(const Json& claim);
  PrepareResult Prepare(const std::string& claim);
  absl::Status Unprepare(const std::string& claim);
  void DeleteClaim(const std::string& claim);

  // Starts a container with what CDI injects for the claim's last successful Prepare.
  void StartHolder(const std::string& claim);
  void StartContainer(const FakeContainer& container, const std::set<std::string>& claims = {});
  void RemoveContainer(const std::string& id);

  // For automatic claims: the pod of GuaranteedPod(name, ...), and a container of it.
  void PutPod(const Json& pod);
  void DeletePod(const std::string& name);
  void StartInPod(const std::string& name, const std::string& container, int64_t millis,
                  const std::string& cpus = "");
  Json PodObject(const std::string& name) const;
  CpuSet AutoCpus(const std::string& name) const;  // In the stored ledger.

  // All the steps of a pod's start, and of its end. Launch() returns the container's cpuset.
  CpuSet Launch(const std::string& claim, const std::vector<Result>& results,
                const Json& cpu_config = {});
  void Finish(const std::string& claim);

  // Takes these CPUs offline, and all others online. The daemon looks at once.
  void SetOffline(const CpuSet& cpus);

  // Fails the test unless the node comes to satisfy BrokenRules(), with every spec current.
  // Returns whether it did.
  bool ExpectRulesHold();

  // Fails the test unless the claim's pod comes to have an Event whose "reason: message" has
  // `text`.
  void ExpectEvent(const std::string& claim, const std::string& text) const;

  model::Ledger StoredLedger() const;
  CpuSet CpusOfClaim(const std::string& claim) const;
  std::map<std::string, std::string> CdiEnv(const std::string& cdi_id) const;
  Json StatusData(const std::string& claim) const;  // Of its first entry; empty if there is none.
  Json Device(const std::string& name) const;
  std::string Capacity(const std::string& device) const;
  // These take a fresh look, as `dra-cpu status` does.
  status::NodeStatus Status() { return daemon_->Describe().status; }
  std::string Problem(const std::string& condition);
  std::string Scrape() { return metrics.Scrape(Status()); }
  std::vector<std::string> Warnings();

  bool KnowsPod(const model::ObjectRef& pod) const { return pods_->known()->contains(pod.uid); }

  const Paths& paths() const { return settings.paths; }
  FakeKubelet& kubelet() { return *kubelet_; }
  daemon::Daemon& daemon() { return *daemon_; }

  const TempDir dir;
  const Machine machine;
  daemon::Settings settings;  // Read at Start().
  TestClock clock;
  TestClock watchdog_clock;  // Apart, so that a jump of `clock` makes no work look hung.
  Watchdog watchdog{watchdog_clock};
  FakeApi api;
  FaultyDisk disk;
  FakeRuntime runtime;
  usage::Meter meter{settings.paths, clock};
  publish::Metrics metrics{&meter};
  std::optional<status::Feed> feed;  // From Start() on.

  // What the kubelet says from its next registration on.
  void SetKubeletSettings(absl::StatusOr<runtime::KubeletConfig> answer);

 private:
  std::vector<std::string> Breaches() const;

  CpuSet online_;
  std::mutex kubelet_settings_mutex_;
  absl::StatusOr<runtime::KubeletConfig> kubelet_settings_ = runtime::KubeletConfig();
  std::map<std::string, std::vector<PreparedDevice>> prepared_;
  std::map<std::string, std::set<std::string>> containers_;     // Claim UIDs, by id.
  std::map<std::string, model::ObjectRef> pods_of_containers_;  // Those of StartInPod(), by id.
  std::optional<model::Board> board_;
  std::optional<api::PodWatch> pods_;
  std::optional<runtime::StallGuard> stall_guard_;
  std::optional<daemon::Daemon> daemon_;
  std::optional<FakeKubelet> kubelet_;
};

}  // namespace dra_cpu::testing
