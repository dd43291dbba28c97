#include <thread>

#include "absl/strings/str_format.h"
#include "tests/benchmarks/daemon/bench_node.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

// A pod's whole life, with a pause now and then for the slices and the status to be written.
void CycleClaims(BenchNode& node, int count) {
  for (int i = 0; i < count; ++i) {
    const state::ObjectRef claim = node.Allocate(absl::StrFormat("cpudevnuma%03d", i % 8), 8);
    node.Prepare(claim);
    const FakeContainer holder = node.HolderOf(claim);
    Must(node.runtime.Run(holder));
    if (i % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(300));
    node.runtime.Remove(holder.id);
    node.runtime.RemovePod(holder.pod);
    node.Unprepare(claim);
  }
}

TEST_CASE("Memory and idle cost") {
  BenchNode node(k768Cpus);
  node.Spawn();
  node.AwaitReady();
  node.RunPlainContainers(30);
  std::vector<double> mib;
  std::vector<double> anonymous_mib;
  for (int round = 0; round < 3; ++round) {
    CycleClaims(node, 1000);
    mib.push_back(node.Status("VmRSS") / 1024.0);
    anonymous_mib.push_back(node.Status("RssAnon") / 1024.0);
  }
  Row("Resident memory, 768 CPUs, after 1,000 claim cycles",
      absl::StrFormat("%.1f MiB; %.1f after 2,000 and %.1f after 3,000", mib[0], mib[1], mib[2]),
      "20 MiB or less, and flat");
  Row("Of that, heap and stacks",
      absl::StrFormat("%.1f MiB; %.1f and %.1f", anonymous_mib[0], anonymous_mib[1],
                      anonymous_mib[2]),
      "");

  const state::ObjectRef claim = node.Allocate("cpudevmachine", 8);
  node.Prepare(claim);
  Must(node.runtime.Run(node.HolderOf(claim)));
  std::this_thread::sleep_for(std::chrono::seconds(5));
  const int requests = node.ApiRequests();
  std::vector<double> idle(3);
  for (double& milliseconds : idle) {
    const double used = node.CpuMilliseconds();
    std::this_thread::sleep_for(std::chrono::seconds(30));
    milliseconds = node.CpuMilliseconds() - used;
  }
  Row("Idle for 30 s, 768 CPUs",
      absl::StrFormat("%.1f ms of CPU, %d API requests, %d threads", Median(idle),
                      node.ApiRequests() - requests, node.Status("Threads")),
      "5 ms or less, no API writes");
}

}  // namespace
}  // namespace dra_cpu::testing
