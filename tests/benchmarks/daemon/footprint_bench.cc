#include <thread>

#include "absl/strings/str_format.h"
#include "tests/benchmarks/daemon/bench_node.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

// A pod's whole life, with a pause now and then for the slices and the status to be written.
void CycleClaims(BenchNode& node, int count) {
  for (int i = 0; i < count; ++i) {
    const model::ObjectRef claim = node.Allocate(absl::StrFormat("cpudevnuma%03d", i % 8), 8);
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
  for (int round = 0; round < 3; ++round) {
    CycleClaims(node, 1000);
    mib.push_back(node.ResidentMib());
  }
  Row("Resident memory, 768 CPUs, after 1,000 claim cycles",
      absl::StrFormat("%.1f MiB; %.1f after 2,000 and %.1f after 3,000", mib[0], mib[1], mib[2]),
      "flat");

  const model::ObjectRef claim = node.Allocate("cpudevmachine", 8);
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
      "5 ms or less, no API writes, 24 threads or fewer");
}

TEST_CASE("Memory beside large pods") {
  BenchNode node(k256Cpus);
  Json pod = {{"spec", {{"nodeName", node.name}, {"automountServiceAccountToken", false}}}};
  Json container = {{"name", "app"}, {"image", "app"}};
  while (Dump(container).size() < 45'000) {
    container["env"].push_back({{"name", absl::StrFormat("SETTING_%d", container["env"].size())},
                                {"value", "some-value"}});
  }
  pod["spec"]["containers"].push_back(container);
  for (int i = 0; i < 250; ++i) {
    pod["metadata"]["name"] = absl::StrFormat("%s-%d", node.name, i);
    Must(node.api->Send({api::Method::kPost, "/api/v1/namespaces/default/pods", pod}));
  }
  node.Spawn();
  node.AwaitReady();
  node.RunPlainContainers(250);
  node.AwaitQuiet();
  Row("Resident memory after listing 250 pods of 45 kB",
      absl::StrFormat("%.1f MiB, and %.1f at its peak", node.ResidentMib(),
                      static_cast<double>(node.Status("VmHWM")) / 1024),
      "within the chart's request of 32 MiB");
}

TEST_CASE("Reads for one claim") {
  constexpr int kContainers = 200;
  BenchNode node(k256Cpus);
  node.Spawn();
  node.AwaitReady();
  node.RunPlainContainers(kContainers);
  // The runtime's stored cpusets follow at ten a second, and each of those updates ends in a pass.
  const auto settle = [] {
    std::this_thread::sleep_for(std::chrono::seconds(kContainers / 10 + 5));
  };
  const model::ObjectRef claim = node.Allocate("cpudevmachine", 8);
  const int64_t before = node.ReadCalls();
  node.Prepare(claim);
  settle();
  node.Unprepare(claim);
  settle();
  // Reading a file takes two calls or more: the last one finds its end.
  const double calls = static_cast<double>(node.ReadCalls() - before) / kContainers;
  Row("Files read for each of 200 containers, from one Prepare until its Unprepare has settled",
      absl::StrFormat("%.1f at most, in %.1f calls", calls / 2, calls), "25 files or fewer");
}

}  // namespace
}  // namespace dra_cpu::testing
