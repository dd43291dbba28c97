#include <future>
#include <thread>

#include "absl/strings/str_format.h"
#include "driver/api/collection.h"
#include "driver/api/connect.h"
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
      "1.3x or less; one request");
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

// Times `work` from its start until a watch has seen both of the node's slices.
template <typename Work>
double UntilSlicesAreVisible(BenchNode& node, const Work& work) {
  node.DeleteSlices();
  const std::string version = Must(api::List(*node.api, node.SlicesPath())).resource_version;
  std::promise<void> visible;
  const std::jthread watcher([&](const std::stop_token& stop) {
    int added = 0;
    const auto count = [&](std::string_view type, const Json&) {
      if (type == "ADDED" && ++added == 2) visible.set_value();
    };
    node.api->Watch(node.SlicesPath(), version, count, stop).IgnoreError();  // Times out below.
  });
  Rest();
  return Milliseconds([&] {
    work();
    REQUIRE(visible.get_future().wait_for(std::chrono::seconds(30)) == std::future_status::ready);
  });
}

TEST_CASE("Start-up") {
  BenchNode node(k256Cpus);
  std::vector<double> starts;
  std::vector<double> floors;
  for (int i = 0; i < 21; ++i) {
    starts.push_back(UntilSlicesAreVisible(node, [&] { node.Spawn(); }));
    node.AwaitReady();
    node.Stop();

    std::vector<Json> slices = Must(api::List(*node.api, node.SlicesPath())).items;
    for (Json& slice : slices) slice["metadata"] = {{"name", slice["metadata"]["name"]}};
    floors.push_back(UntilSlicesAreVisible(node, [&] {
      Must(ReadMachine(node.paths.host_root));
      const auto client = Must(api::Connect({})).client;
      Must(client->Get(node.SlicesPath()));
      Must(client->Get("/api/v1/nodes/" + node.name));
      for (const Json& slice : slices) {
        Must(client->Send({api::Method::kPost, "/apis/resource.k8s.io/v1/resourceslices", slice}));
      }
    }));
  }
  Row("Start until the slices are visible, over only reading sysfs and calling the API",
      absl::StrFormat("%.1f ms over %.1f ms: %.2fx", Median(starts), Median(floors),
                      Median(starts) / Median(floors)),
      "1.5x or less");
}

}  // namespace
}  // namespace dra_cpu::testing
