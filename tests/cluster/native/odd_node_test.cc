// Nodes that are set up in ways that the driver does not expect.
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

TEST_CASE("Where the runtime ignores CDI, every view says that the pod is not pinned",
          "[runtime]") {
  Cluster cluster;
  cluster.Reconfigure("containerd", "s/enable_cdi = true/enable_cdi = false/");
  cluster.Start(PodWith("pod", {}));
  const std::string actual = cluster.CpusOf("pod").ToString();
  REQUIRE_FALSE(cluster.CpusOf("pod").Intersects(model::HeldCpus(cluster.Ledger())));

  CHECK_THAT(cluster.AwaitEvent("pod", "Warning CPUsNotPinned"), Contains("CDI"));
  const Output checkup = cluster.driver().Command({"doctor", "-o", "json"});
  CHECK(checkup.status == 1);
  CHECK_THAT(checkup.out, Contains("enable_cdi"));
  const Json status = JsonOf(cluster.driver().Command({"status", "-o", "json"}).Checked());
  CHECK(status.at("/claims/0/containers/0/cpuset"_json_pointer) == actual);
  Await("the claim's status",
        [&] { return absl::StrContains(Dump(cluster.ClaimOf("pod")), "problems"); });
  CHECK_THAT(cluster.Explain("pod"),
             Contains("app runs on CPUs " + actual) && Contains("enable_cdi"));
  cluster.Delete({"pod"});
}

TEST_CASE("The kubelet's reserved CPU is floor, and its topology manager may stay on") {
  Cluster cluster;
  CHECK_THAT(cluster.driver().Command({"doctor", "-o", "json"}).Checked(),
             Contains("nothing in it works against"));
  const std::string cpu = std::to_string(cluster.Online().back());
  cluster.Reconfigure("kubelet", absl::StrCat(R"($a reservedSystemCPUs: ")", cpu,
                                              R"("\ntopologyManagerPolicy: best-effort)"));
  const int rest = cluster.Online().size() - 1;
  cluster.Start(
      {PodWith("pinned", {.device_class = kMachineClass, .cpus = rest}), Pod{.name = "plain"}});
  CHECK(cluster.CpusOf("pinned") == cluster.Online() - testing::Cpus(cpu));
  CHECK(cluster.SettledCpus("plain", testing::Cpus(cpu)) == testing::Cpus(cpu));
  CHECK_THAT(cluster.driver().Command({"doctor", "-o", "json"}).Checked(),
             Contains("nothing in it works against"));
  cluster.Delete({"pinned"});
}

TEST_CASE("Where the kubepods cgroup lacks a CPU, pods start, and that CPU is not offered") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  const CpuSet all = cluster.Online();
  const CpuSet allowed = all - CpuSet{all.back()};
  const int offered = cluster.driver().Capacities().at("cpudevmachine");
  // In cgroup v1 no child may have more than its parent. A container may widen its own meanwhile.
  const auto give = [&rig](const CpuSet& cpus, const std::string& order) {
    ShellAtPods(
        rig, absl::StrCat("until find $cpuset ", order, " -type d | { while read -r dir; do echo ",
                          cpus.ToString(), " >$dir/cpuset.cpus || exit; done; }; do :; done"));
  };
  cluster.Defer([=] { give(all, ""); });
  give(allowed, "-depth");
  CHECK(Settled(offered - 1, [&] { return cluster.driver().Capacities().at("cpudevmachine"); }) ==
        offered - 1);

  cluster.driver().Kill();
  cluster.Start(Pod{.name = "plain"});
  CHECK(cluster.CpusOf("plain") == allowed);
  CHECK_THAT(cluster.EventsOf("plain"), !Contains("Warning"));
  CHECK_THAT(cluster.driver().Command({"doctor", "-o", "json"}).Checked(),
             Contains("the kubepods cgroup lacks"));
  give(all, "");
}

TEST_CASE("The daemon connects when the runtime's list of containers is over 4 MiB", "[runtime]") {
  Cluster cluster;
  Json variables = {{"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"metadata", {{"name", "many"}}}};
  for (int i = 0; i < 900; ++i)
    variables["data"][absl::StrCat("SERVICE_", i)] = std::string(1000, 'x');
  cluster.TryKubectl({"create", "--filename=-"}, Dump(variables)).Checked();
  Pod pod{.name = "large", .containers = {}};
  for (int i = 0; i < 6; ++i) {
    pod.containers.push_back({.name = absl::StrCat("app", i),
                              .command = {"sleep", "infinity"},
                              .patch = R"({"envFrom": [{"configMapRef": {"name": "many"}}]})"});
  }
  // containerd crashes if it must split so few containers and has under four pods.
  cluster.Start({pod, Pod{.name = "third"}, Pod{.name = "fourth"}});
  cluster.driver().Kill();
  cluster.Start(PodWith("pinned", {}));
  CHECK(cluster.CpusOf("large", "app5") == cluster.Online() - cluster.CpusOf("pinned"));
}

}  // namespace
}  // namespace dra_cpu::e2e
