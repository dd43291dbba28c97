#include <thread>

#include "absl/strings/str_format.h"
#include "tests/benchmarks/daemon/bench_node.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

// Long enough for the writes that follow a Prepare to finish.
void Rest() { std::this_thread::sleep_for(std::chrono::milliseconds(300)); }

TEST_CASE("Prepare") {
  BenchNode node(k256Cpus);
  node.Spawn();
  node.AwaitReady();

  std::vector<double> lone;
  std::vector<double> requests;
  for (int i = 0; i < 41; ++i) {
    const model::ObjectRef claim = node.Allocate("cpudevmachine", 8);
    Rest();
    const int before = node.ApiRequests();
    Rest();
    lone.push_back(Milliseconds([&] { node.Prepare(claim); }));
    requests.push_back(node.ApiRequests() - before);
    node.Unprepare(claim);
  }
  Row("A lone Prepare",
      absl::StrFormat("median %.2f ms; %.0f API request", Median(lone), Median(requests)),
      "one request");

  std::vector<model::ObjectRef> claims(110);
  for (model::ObjectRef& claim : claims) claim = node.Allocate("cpudevmachine", 2);
  Rest();
  std::vector<double> burst(claims.size());
  std::ranges::transform(claims, burst.begin(), [&](const model::ObjectRef& claim) {
    return Milliseconds([&] { node.Prepare(claim); });
  });
  Row("110 Prepares back to back",
      absl::StrFormat("median %.2f ms, p90 %.2f ms: %.2fx a lone one", Median(burst),
                      Percentile(burst, 90), Median(burst) / Median(lone)),
      "each as fast as a lone one");
}

}  // namespace
}  // namespace dra_cpu::testing
