// Prints a table of how often claims are moved or refused when the real scheduler places them.
// Run it with tests/cluster/run-on, on a rig that has the chart. A control plane alone will do.
#include <chrono>
#include <cstdio>
#include <thread>

#include "absl/strings/str_format.h"
#include "tests/cluster/native/model_load.h"

namespace dra_cpu::e2e {
namespace {

// 112 CPUs, like a two-socket Xeon with sub-NUMA clustering. One is the floor.
constexpr testing::Shape kXeon = {
    .sockets = 2, .nodes_per_socket = 2, .cores_per_l3 = 14, .threads_per_core = 2};
constexpr int kGrantableCpus = 111;
constexpr int kLargestClaim = 16;

// For the daemon to publish its slices, and the scheduler to see them.
constexpr std::chrono::milliseconds kPause{300};

enum class Pace { kOneByOne, kBurst };

struct Workload {
  Pace pace;
  int percent_full;
  int percent_fixed;
  int fills;
};

std::vector<Arrival> FillOnce(ModelLoad& load, Pace pace, const std::vector<Claim>& claims) {
  std::vector<Arrival> arrivals;
  const std::ptrdiff_t together = pace == Pace::kBurst ? std::ssize(claims) : 1;
  for (auto next = claims.begin(); next != claims.end(); next += together) {
    std::this_thread::sleep_for(kPause);
    const std::vector<Arrival> some = load.Arrive({next, next + together});
    arrivals.insert(arrivals.end(), some.begin(), some.end());
  }
  load.Clear();
  return arrivals;
}

void PrintRow(ModelLoad& load, const Workload& workload) {
  const int earlier_moves = load.Moves();
  int pods = 0;
  int refused = 0;
  int unscheduled = 0;
  for (int seed = 1; seed <= workload.fills; ++seed) {
    std::mt19937 random(seed);
    const std::vector<Claim> claims =
        RandomClaims(random, kGrantableCpus * workload.percent_full / 100, kLargestClaim,
                     workload.percent_fixed);
    for (const Arrival& arrival : FillOnce(load, workload.pace, claims)) {
      ++pods;
      refused += arrival.refusal.empty() ? 0 : 1;
      unscheduled += arrival.device.empty() ? 1 : 0;
    }
  }
  absl::PrintF("| %s | %d%% | %d%% | %d | %d | %d | %d |\n",
               workload.pace == Pace::kBurst ? "All at once" : "One by one", workload.percent_full,
               workload.percent_fixed, pods, load.Moves() - earlier_moves, refused, unscheduled);
  std::fflush(stdout);
}

TEST_CASE("Moves and refusals") {
  const Namespace space(Rig::Current());
  ModelNode node(space.rig(), kXeon);
  node.AwaitReady();
  ModelLoad load(space, node);
  std::puts(
      "| Pods arrive | Load | Fixed claims | Pods | Moves | Refused by the node | Not scheduled |");
  std::puts("|---|---|---|---|---|---|---|");
  for (const Workload& workload :
       {Workload{Pace::kOneByOne, 50, 0, 5}, Workload{Pace::kOneByOne, 90, 0, 3},
        Workload{Pace::kBurst, 50, 0, 10}, Workload{Pace::kBurst, 50, 100, 10},
        Workload{Pace::kBurst, 90, 100, 10}}) {
    PrintRow(load, workload);
  }
}

}  // namespace
}  // namespace dra_cpu::e2e
