#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/fetched.h"
#include "tests/threads/story.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

TEST_CASE("With default values, busy helpers never get a worker throttled") {
  Cluster cluster;
  Pod pod = WithLoad(cluster, PodWith("app", {}));
  pod.containers = {LoadContainer("1200m", {"1", "2", "0", "poll"})};
  cluster.Start(pod);
  CHECK(TextAt(cluster.Get({"pod", "app"}), "status", "qosClass") == "Guaranteed");
  CHECK(cluster.CpusOf("app").size() == 2);
  CHECK(cluster.QuotaOf("app") == "max");
  CHECK(Settled(std::string("max"), [&] { return cluster.QuotaOf("app", ".."); }) == "max");
  const int64_t of_pod = ThrottlingsOf(cluster, "app", "..");
  cluster.Kubectl({"exec", "app", "--", "sleep", "1"});
  CHECK(ThrottlingsOf(cluster, "app", "..") == of_pod);
  CHECK(ThrottlingsOf(cluster, "app", ".") == 0);
  cluster.Inspect("app", "kill -USR1 $pid");
  CHECK_THAT(cluster.EventsOf("app"), !Contains("CPULimitThrottles"));

  const Json daemon = At(cluster.driver().GetPod(), "spec");
  CHECK_FALSE(IsTrueAt(daemon, "hostPID"));
  CHECK_FALSE(IsTrueAt(daemon.at("containers").at(0), "securityContext", "privileged"));
  cluster.Delete({"app"});
  cluster.Create(PodWith("named", {.parameters = R"({"workerThreads": ["io-*"]})"}));
  CHECK_THAT(cluster.AwaitEvent("named", "CPUsRefused"), Contains("tuning.threads=true"));
}

TEST_CASE("An unmodified program's threads are placed and capped, until release", "[long]") {
  Cluster cluster;
  FollowThreads(cluster, [&] { cluster.rig().Restart("containerd"); });
}

TEST_CASE("workerThreads pins Redis, and programs that pin nothing keep all that they have") {
  Cluster cluster;
  cluster.rig().ImportImage(Fetched("redis-image"));
  cluster.driver().Upgrade({"tuning.threads=true"});
  Pod redis = PodWith("redis", {.parameters = R"({"workerThreads": ["redis-server"]})"});
  redis.containers = {Guaranteed("app", "1200m")};
  redis.containers[0].image = "localhost/redis:test";
  redis.containers[0].command = {"redis-server", "--dir", "/tmp", "--rdb-key-save-delay",
                                 "500000000"};
  cluster.Start(redis);
  const CpuSet held = model::HeldCpus(cluster.Ledger());
  const std::string shared =
      testing::Cpus(cluster.Kubectl({"exec", "redis", "--", "cat", "/run/dra-cpu/shared-cpuset"}))
          .ToString();
  const std::string worker = "redis-server " + held.ToString() + "\n";
  const auto shows = [&](const std::string& pod, const std::string& line,
                         const std::string& container = "app") {
    return Settled(true,
                   [&] { return absl::StrContains(ThreadsOf(cluster, pod, container), line); });
  };
  CHECK(shows("redis", worker));
  CHECK(shows("redis", "bio_close_file " + shared + " capped\n"));
  CHECK(Settled(std::string("20000"),
                [&] { return cluster.QuotaOf("redis", "dra-cpu-helpers"); }) == "20000");

  INFO("the child that saves has the worker's name and affinity, and is a helper all the same");
  cluster.Kubectl(
      {"exec", "redis", "--", "sh", "-c", "redis-cli set key value && redis-cli bgsave"});
  CHECK(shows("redis", "redis-server " + shared + " capped\n"));
  CHECK_THAT(ThreadsOf(cluster, "redis"), Contains(worker));
  cluster.Delete({"redis"});

  Pod pod = WithLoad(cluster, PodWith("plain", {.parameters = R"({"shared": "always"})"}));
  pod.containers = {LoadContainer("1200m", {"0", "0", "3"}),
                    LoadContainer("1200m", {"1", "0", "2000"})};
  pod.containers[1].name = "crowded";
  pod.containers[1].cpu_request = "10m";
  cluster.Start(pod);
  const std::string all = cluster.CpusOf("plain").ToString();
  CHECK(cluster.CpusOf("plain").size() == 2);
  CHECK(shows("plain", absl::StrCat("idle ", all, " capped\nload ", all, " capped\n")));
  CHECK(Settled(std::string("120000"),
                [&] { return cluster.QuotaOf("plain", "dra-cpu-helpers"); }) == "120000");
  CHECK_THAT(cluster.AwaitEvent("plain", "Warning CPUThreadsNotPlaced"),
             Contains("container crowded") && Contains("limit of 2000"));
}

}  // namespace
}  // namespace dra_cpu::e2e
