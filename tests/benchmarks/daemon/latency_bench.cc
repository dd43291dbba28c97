#include <thread>

#include "absl/strings/str_format.h"
#include "driver/claims/allocation.h"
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

  // Both are timed after a rest, so that each finds caches as cold as the other does.
  std::vector<double> gets;
  std::vector<double> lone;
  std::vector<double> empty_calls;
  std::vector<double> requests;
  for (int i = 0; i < 41; ++i) {
    const state::ObjectRef claim = node.Allocate("cpudevmachine", 8);
    Rest();
    empty_calls.push_back(Milliseconds([&] { node.Unprepare(claim); }));
    Rest();
    gets.push_back(Milliseconds([&] { Must(node.api->Get(claims::PathOf(claim))); }));
    const int before = node.ApiRequests();
    Rest();
    lone.push_back(Milliseconds([&] { node.Prepare(claim); }));
    requests.push_back(node.ApiRequests() - before);
    node.Unprepare(claim);
  }
  Row("Prepare, median, over a bare GET of the same claim",
      absl::StrFormat("%.2f ms over %.2f ms: %.2fx; %.0f API request", Median(lone), Median(gets),
                      Median(lone) / Median(gets), Median(requests)),
      "1.4x or less; one request");
  Row("Of that, a gRPC call with nothing to do", absl::StrFormat("%.2f ms", Median(empty_calls)),
      "");

  std::vector<state::ObjectRef> claims(110);
  for (state::ObjectRef& claim : claims) claim = node.Allocate("cpudevmachine", 2);
  Rest();
  std::vector<double> burst(claims.size());
  std::ranges::transform(claims, burst.begin(), [&](const state::ObjectRef& claim) {
    return Milliseconds([&] { node.Prepare(claim); });
  });
  Row("110 Prepares back to back",
      absl::StrFormat("median %.2f ms, p90 %.2f ms: %.2fx a lone one", Median(burst),
                      Percentile(burst, 90), Median(burst) / Median(lone)),
      "each as fast as a lone one");
}

}  // namespace
}  // namespace dra_cpu::testing
