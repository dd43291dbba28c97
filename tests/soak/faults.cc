#include "tests/soak/faults.h"

#include "driver/base/unix_socket.h"

namespace dra_cpu::testing {
namespace {

using DiskFault = FaultyDisk::Fault;

// The daemon may be writing there just now, which can keep a folder from going.
void Wipe(const std::filesystem::path& path) { Disk().Remove(path).IgnoreError(); }

std::vector<NodeFault> ProcessFaults(TestNode& node) {
  const auto start = [&] { Must(node.Start()); };
  const auto stop_and = [&](const std::function<void()>& damage) {
    return [&node, damage] {
      node.Stop();
      damage();
    };
  };
  return {
      {"the daemon is down", [&] { node.Stop(); }, start, Calls::kFindNoDaemon},
      {"the ledger is lost while the daemon is down",
       stop_and([&] { Wipe(node.paths().ledger()); }), start, Calls::kFindNoDaemon},
      {"the CDI specs are lost while the daemon is down",
       stop_and([&] { Wipe(node.paths().cdi_dir); }), start, Calls::kFindNoDaemon},
      {"the kubelet restarts", [&] { node.Register(); }},
  };
}

std::vector<NodeFault> DiskFaults(TestNode& node, std::mt19937& random) {
  const auto arm = [&](DiskFault fault) {
    return [&node, &random, fault] { node.disk.Arm(fault, static_cast<int>(random() % 7)); };
  };
  const auto heal = [&] { node.disk.Heal(); };
  const auto revive = [&] {
    node.Stop();
    node.disk.Heal();
    Must(node.Start());
  };
  return {
      {"a file operation fails", arm(DiskFault::kOnce), heal},
      {"the disk is full", arm(DiskFault::kFull), heal},
      {"the daemon is killed at a file operation", arm(DiskFault::kCrash), revive},
      {"the disk hangs", [&] { node.disk.Hang(); }, [&] { node.disk.Resume(); }, Calls::kWait},
  };
}

std::vector<NodeFault> Drift(TestNode& node, const std::string& victim, std::mt19937& random) {
  const auto await_sockets = [&] {
    REQUIRE(node.clock.AdvanceUntil(
        [&] { return ConnectUnix(node.paths().registration_socket()).ok(); }));
    node.Register();
  };
  return {
      {"a cpuset is widened", [&] { node.runtime.SetCgroupCpus(victim, node.machine.online); }},
      {"the ledger is deleted", [&] { Wipe(node.paths().ledger()); }},
      {"the ledger is overwritten", [&] { WriteText(node.paths().ledger(), "{\"claims"); }},
      {"the CDI specs are deleted", [&] { Wipe(node.paths().cdi_dir); }},
      {"the live files are deleted", [&] { Wipe(node.paths().live_files_dir()); }},
      {"the registration socket is deleted", [&] { Wipe(node.paths().registration_socket()); },
       await_sockets, Calls::kFindNoDaemon},
      {"a CPU goes offline", [&] { node.SetOffline({1 + static_cast<int>(random() % 15)}); },
       [&] { node.SetOffline({}); }},
  };
}

std::vector<NodeFault> RuntimeFaults(TestNode& node, const std::string& victim) {
  FakeRuntime& runtime = node.runtime;
  return {
      {"the runtime restarts", [&] { runtime.Restart(); }, [] {}, Calls::kWait},
      {"the runtime is down", [&] { runtime.Shutdown(); }, [&] { runtime.Listen(); }, Calls::kWait},
      {"NRI events are lost", [&] { runtime.DropEvents(true); },
       [&] { runtime.DropEvents(false); }},
      {"the runtime forgets the plugin", [&] { runtime.ForgetPlugins(); }, [] {}, Calls::kWait},
      {"CRI updates hang", [&] { runtime.HangCriUpdates(true); },
       [&] { runtime.HangCriUpdates(false); }, Calls::kWait},
      {"a container's updates fail", [&] { runtime.FailUpdates(victim, 3); },
       [&] { runtime.FailUpdates(victim, 0); }, Calls::kWait},
  };
}

std::vector<NodeFault> ApiFaults(TestNode& node) {
  FakeApi& api = node.api;
  const auto recover = [&] { api.FailAll(absl::OkStatus()); };
  const auto delete_slices = [&] {
    for (const Json& slice : api.Objects(kSlicesPath))
      api.Erase(std::string(kSlicesPath) + "/" + TextAt(slice, "metadata", "name"));
  };
  return {
      {"the API server is down", [&] { api.FailAll(absl::UnavailableError("refused")); }, recover},
      {"the API server throttles", [&] { api.FailAll(absl::ResourceExhaustedError("busy")); },
       recover},
      {"the API server hangs", [&] { api.Hang(true); }, [&] { api.Hang(false); }, Calls::kWait},
      {"the API server restarts", [&] { api.SetGates({}); }},
      {"a write conflicts", [&] { api.FailNextWrite(absl::AbortedError("conflict")); }},
      {"the slices are deleted", delete_slices},
  };
}

}  // namespace

std::vector<NodeFault> FaultsOf(TestNode& node, const std::string& victim, std::mt19937& random) {
  std::vector<NodeFault> all;
  for (const std::vector<NodeFault>& kind :
       {ProcessFaults(node), DiskFaults(node, random), Drift(node, victim, random),
        RuntimeFaults(node, victim), ApiFaults(node)}) {
    all.insert(all.end(), kind.begin(), kind.end());
  }
  return all;
}

}  // namespace dra_cpu::testing
