#include <algorithm>
#include <array>
#include <future>
#include <random>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/support/environment.h"

namespace dra_cpu::e2e {
namespace {

// The runtime loses an update to a container that is starting, and no later event brings another.
TEST_CASE("Plain pods that start while claims come and go end up off the claimed CPU",
          "[runtime][alone]") {
  constexpr int kWaves = 3;
  constexpr int kPodsPerWave = 10;
  Cluster cluster;
  Words started;
  for (int wave = 0; wave < kWaves; ++wave) {
    std::vector<Pod> pods;
    for (int i = 0; i < kPodsPerWave; ++i) {
      started.push_back(absl::StrCat("plain-", started.size()));
      pods.push_back({.name = started.back()});
    }
    const std::string holder = absl::StrCat("holder-", wave);
    pods.insert(pods.begin() + kPodsPerWave / 2, PodWith(holder, {}));
    cluster.Create(pods);
    cluster.AwaitRunning({holder});
    if (wave + 1 < kWaves) cluster.Delete({holder});
  }
  cluster.AwaitRunning(started);
  std::this_thread::sleep_for(seconds(2));

  const testing::NodeFacts facts = GatherFacts(cluster.rig());
  const CpuSet held = model::HeldCpus(facts.ledger);
  REQUIRE(held.size() == 1);
  size_t seen = 0;
  for (const testing::ContainerFacts& container : facts.containers) {
    if (!container.name.starts_with(cluster.name() + "/plain-")) continue;
    CAPTURE(container.name);
    CHECK(container.cpus == facts.online - held);
    ++seen;
  }
  CHECK(seen == started.size());
}

TEST_CASE("A sidecar and the application share a claim after its init container") {
  Cluster cluster;
  Pod pod = PodWith("layers", {});
  pod.init_containers = {{.name = "init", .command = {"true"}},
                         {.name = "sidecar", .patch = R"({"restartPolicy": "Always"})"}};
  cluster.Start({pod, Pod{.name = "plain"}});
  const CpuSet held = model::HeldCpus(cluster.Ledger());
  cluster.RestartContainer("layers");
  CHECK(cluster.CpusOf("layers") == held);
  CHECK(cluster.CpusOf("layers", "sidecar") == held);
  CHECK(cluster.SettledCpus("plain", cluster.Online() - held) == cluster.Online() - held);
}

// Even rounds start a holder and a plain pod, and odd ones delete them.
void Churn(const Cluster& cluster, size_t round) {
  const std::string holder = absl::StrCat("holder-", round / 2);
  const std::string plain = absl::StrCat("plain-", round / 2);
  if (round % 2 == 1) return cluster.Delete({holder, plain});
  constexpr std::array kClasses = {kNumaClass, kSocketClass, kMachineClass};
  cluster.Start(
      {PodWith(holder, {.device_class = kClasses[round % kClasses.size()]}), Pod{.name = plain}});
}

// DRA_CPU_SOAK_KILLS makes it longer, and DRA_CPU_SOAK_SEED varies it.
TEST_CASE("Soak: the node returns to its rules after each fault amid pod churn", "[runtime]") {
  const int kills = testing::NumberFromEnvironment("DRA_CPU_SOAK_KILLS", 2);
  const int seed = testing::NumberFromEnvironment("DRA_CPU_SOAK_SEED", 1);
  Words victims(kills, "dra-cpu");
  for (int i = 0; i < kills; i += 10) victims = victims + Words{"kubelet", "containerd"};
  std::mt19937 random(seed);
  std::ranges::shuffle(victims, random);

  Cluster cluster;
  cluster.Start(Pod{.name = "bystander"});
  const CpuSet all = cluster.Online();
  for (size_t round = 0; round < victims.size(); ++round) {
    const std::string& victim = victims[round];
    const std::chrono::milliseconds delay(random() % 1000);
    CAPTURE(seed, round, victim, delay);
    auto churn = std::async(std::launch::async, Churn, std::cref(cluster), round);
    std::this_thread::sleep_for(delay);
    if (victim == "dra-cpu") {
      cluster.driver().Kill();
    } else {
      cluster.rig().Restart(victim);
      cluster.driver().AwaitReady();
    }
    churn.get();

    cluster.CheckRules();
    const CpuSet held = model::HeldCpus(cluster.Ledger());
    REQUIRE(held.size() == (round % 2 == 0 ? 1 : 0));
    REQUIRE(cluster.SettledCpus("bystander", all - held) == all - held);
  }
}

}  // namespace
}  // namespace dra_cpu::e2e
