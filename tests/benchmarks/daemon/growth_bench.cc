#include "absl/strings/str_format.h"
#include "tests/benchmarks/daemon/bench_node.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

struct Costs {
  std::vector<double> create_ms;
  double prepare_ms = 0;
  double restart_ms = 0;
  double resident_mib = 0;
  int64_t threads = 0;
};

// A node with 200 claims and 500 plain containers for each 768 CPUs.
Costs MeasureBusyNode(const Shape& shape, int scale) {
  BenchNode node(shape);
  node.Spawn();
  node.AwaitReady();
  std::vector<model::ObjectRef> claims(size_t{200} * scale);
  for (model::ObjectRef& claim : claims) claim = node.Allocate("cpudevmachine", 3);
  std::vector<double> prepares(claims.size());
  std::ranges::transform(claims, prepares.begin(), [&](const model::ObjectRef& claim) {
    return Milliseconds([&] { node.Prepare(claim); });
  });
  node.RunPlainContainers(500 * scale);
  node.AwaitQuiet();

  Costs costs{.prepare_ms = Median({prepares.end() - 20, prepares.end()})};
  FakeContainer holder = node.HolderOf(claims.front());
  Must(node.runtime.Run(holder));
  for (int i = 0; i < 300 / scale; ++i) {
    node.runtime.Remove(holder.id);
    holder.id = "holder-" + std::to_string(i);
    costs.create_ms.push_back(Milliseconds([&] { Must(node.runtime.Create(holder)); }));
    node.runtime.Start(holder.id);
  }
  costs.resident_mib = node.ResidentMib();
  costs.threads = node.Status("Threads");

  std::vector<double> restarts(7);
  for (double& restart : restarts) {
    node.Stop();
    restart = Milliseconds([&] {
      node.Spawn();
      node.AwaitReady();
    });
  }
  costs.restart_ms = Median(restarts);
  return costs;
}

void GrowthRow(const char* measure, const char* unit, double usual, double large) {
  Row(absl::StrFormat("Ten times the size: %s", measure),
      absl::StrFormat("%.1f %s against %.1f %s, %.1fx", large, unit, usual, unit, large / usual),
      "10x or less");
}

TEST_CASE("A busy node, and one ten times its size") {
  const Costs usual = MeasureBusyNode(k768Cpus, 1);
  Row("NRI CreateContainer beside 500 containers",
      absl::StrFormat("median %.1f ms, p99 %.1f ms", Median(usual.create_ms),
                      Percentile(usual.create_ms, 99)),
      "p99 under 20 ms");
  const Costs large = MeasureBusyNode(k7680Cpus, 10);
  GrowthRow("that CreateContainer", "ms", Median(usual.create_ms), Median(large.create_ms));
  GrowthRow("Prepare", "ms", usual.prepare_ms, large.prepare_ms);
  GrowthRow("restart until ready", "ms", usual.restart_ms, large.restart_ms);
  GrowthRow("resident memory", "MiB", usual.resident_mib, large.resident_mib);
  Row("Ten times the size: threads", absl::StrFormat("%d against %d", large.threads, usual.threads),
      "no more");
}

}  // namespace
}  // namespace dra_cpu::testing
