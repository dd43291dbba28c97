#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "tests/benchmarks/daemon/bench_node.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

// In this process, since the daemon's /proc/stat must be that of the generated machine.
TEST_CASE("Scrape") {
  constexpr int kClaims = 200;
  TestNode node(k768Cpus);
  std::string stat;
  for (const int cpu : node.machine.online) {
    absl::StrAppendFormat(&stat, "cpu%d 1234567 0 123456 12345678 1234 0 1234 12 0 0\n", cpu);
  }
  WriteText(node.paths().proc_stat, stat);
  for (int i = 0; i < kClaims; ++i) {
    const std::string name = absl::StrFormat("claim-%d", i);
    node.Launch(name, {{"cpudevmachine", 2}});
    WriteText(
        node.paths().host_root / "sys/fs/cgroup/kubepods" / PodRef(name).uid / name / "cpu.stat",
        "usage_usec 123456\nuser_usec 123456\nsystem_usec 0\n");
  }
  node.Status();

  for (const bool per_pod : {false, true}) {
    const publish::Metrics metrics(&node.meter, per_pod);
    std::vector<double> times;
    std::string text;
    for (int i = 0; i < 41; ++i) {
      node.clock.Advance(std::chrono::seconds(1));  // So that each scrape reads the counters.
      times.push_back(Milliseconds([&] { text = metrics.Scrape(*node.feed->Get()); }));
    }
    REQUIRE(absl::StrContains(text, R"(pod="claim-199-pod",use="used")") == per_pod);
    Row(per_pod ? "The same with `metrics.perPod`" : "A scrape of 200 claims on 768 CPUs",
        absl::StrFormat("median %.1f ms", Median(times)), "under 20 ms");
  }
}

}  // namespace
}  // namespace dra_cpu::testing
