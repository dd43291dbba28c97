#include <google/protobuf/unknown_field_set.h>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;
using testing::Cpus;

std::string WeightOf(const Cluster& cluster, const std::string& pod) {
  return cluster.Inspect(pod, R"(cat "$cpu"/cpu.weight 2>/dev/null || cat "$cpu"/cpu.shares)");
}

// Kubernetes 1.34 refuses to resize a pod whose container names a claim. So this makes the call to
// the runtime that the kubelet would make, UpdateContainerResources, as one gRPC frame.
void ResizeInRuntime(const Cluster& cluster, const std::string& pod, uint64_t request_millis,
                     uint64_t limit_millis) {
  google::protobuf::UnknownFieldSet resources;
  resources.AddVarint(1, 100'000);                       // cpu_period
  resources.AddVarint(2, limit_millis * 100);            // cpu_quota
  resources.AddVarint(3, request_millis * 1024 / 1000);  // cpu_shares
  google::protobuf::UnknownFieldSet request;
  request.AddLengthDelimited(1, RunningContainerId(cluster.Get({"pod", pod}), "app"));
  resources.SerializeToString(request.AddLengthDelimited(2));
  std::string message;
  request.SerializeToString(&message);
  const std::string frame = std::string(4, '\0') + static_cast<char>(message.size()) + message;

  // The kubelet raises the pod's quota first, since cgroup v1 lets no container's exceed it.
  cluster.Inspect(pod, absl::StrCat("file=$cpu/../cpu.cfs_quota_us; [ ! -e $file ] || echo ",
                                    limit_millis * 100, " >$file"));
  const std::string weight = WeightOf(cluster, pod);
  const Output reply =
      cluster.rig().Exec({"curl", "--silent", "--include", "--http2-prior-knowledge",
                          "--unix-socket", "/run/containerd/containerd.sock", "--header",
                          "content-type: application/grpc", "--data-binary", "@-",
                          "http://localhost/runtime.v1.RuntimeService/UpdateContainerResources"},
                         {.input = frame});
  REQUIRE_THAT(reply.Checked(), Contains("grpc-status: 0"));
  REQUIRE(WeightOf(cluster, pod) != weight);
}

Pod PodRequesting(const std::string& name, const char* request, const char* limit,
                  const char* parameters = "") {
  Pod pod = PodWith(name, {.parameters = parameters});
  pod.containers[0].cpu_request = request;
  pod.containers[0].cpu_limit = limit;
  return pod;
}

void CheckVariables(Cluster& cluster, const std::string& pod, const CpuSet& held) {
  const Json machine = JsonOf(cluster.driver().Command({"topology", "-o", "json"}).Checked());
  CpuSet own;
  CpuSet with_cpus;
  CpuSet memory_only;
  for (const Json& node : At(machine, "numaNodes")) {
    const int id = node.at("id");
    const CpuSet cpus = Cpus(TextAt(node, "cpus"));
    if (cpus.Intersects(held)) own.Add(id);
    if (!cpus.empty()) with_cpus.Add(id);
    if (TextAt(node, "kind") == "device-memory") memory_only.Add(id);
  }
  const auto env = cluster.EnvOf(pod);
  const std::string uid = TextAt(cluster.ClaimOf(pod), "metadata", "uid");
  CHECK(env.at("DRA_CPUSET") == held.ToString());
  CHECK(env.at("DRA_CPUSET_" + uid) == held.ToString());
  CHECK(testing::Must(CpuSet::ParseMask(env.at("DRA_CPU_MASK"))) == held);
  CHECK(env.at("DRA_NUMA_NODES") == own.ToString());
  CHECK(env.at("DRA_NUMA_MEMORY_NODES") == own.ToString());
  CHECK(env.at("DRA_NUMA_ELIGIBLE_NODES") == with_cpus.ToString());
  CHECK(env.at("DRA_NUMA_DEVICE_MEMORY_NODES") == memory_only.ToString());
}

TEST_CASE("One claim serves an exclusive init container, then a mixed app", "[runtime]") {
  Cluster cluster;
  Pod pod = PodRequesting("both", "1500m", "");
  pod.init_containers.push_back(
      {.name = "init",
       .cpu_request = "1",
       .command = {"sh", "-c", "grep Cpus_allowed_list /proc/1/status; env"}});
  pod.containers[0].patch =
      R"({"securityContext": {"readOnlyRootFilesystem": true, "runAsUser": 1000}})";
  pod.containers.push_back({.name = "plain", .claims = Words()});
  cluster.Start(pod);

  const CpuSet held = model::HeldCpus(cluster.Ledger());
  const std::string cpu = held.ToString();
  REQUIRE(held.size() == 1);
  CHECK_THAT(cluster.Kubectl({"logs", "both", "--container=init"}),
             Contains("Cpus_allowed_list:\t" + cpu + "\n") &&
                 Contains("DRA_CPUSET=" + cpu + "\n") &&
                 Contains("DRA_DPDK_LCORES=0@" + cpu + "\n") && !Contains("DRA_SHARED_CPUSET"));

  const auto env = cluster.EnvOf("both");
  const std::string shared = env.at("DRA_SHARED_CPUSET");
  const CpuSet pool = cluster.Online() - held;
  REQUIRE_FALSE(shared.empty());
  CHECK(pool.Contains(Cpus(shared)));
  CHECK(cluster.CpusOf("both") == (held | Cpus(shared)));
  CHECK(cluster.SettledCpus("both", pool, "plain") == pool);
  CHECK(env.at("DRA_DPDK_LCORES") == absl::StrCat("0@(", shared, "),1@", cpu));
  CheckVariables(cluster, "both", held);
  const std::string whole = (held | Cpus(shared)).ToString();
  Await("explain", [&] { return absl::StrContains(cluster.Explain("both"), whole + ", mixed"); });
  CHECK_THAT(cluster.driver().Command({"status"}).Checked(), Contains("mixed: its claims"));

  const auto in_app = [&](const std::string& script) {
    return cluster.TryKubectl({"exec", "both", "--container=app", "--", "sh", "-c", script});
  };
  const auto live_files = [&] { return in_app("cd /run/dra-cpu; cat cpuset shared-cpuset").out; };
  const std::string lists = cpu + "\n" + shared + "\n";
  CHECK(live_files() == lists);
  CHECK_THAT(in_app("touch /run/dra-cpu/new").err, Contains("Read-only file system"));

  INFO("the next daemon's writes must reach the folder that the container has mounted");
  cluster.rig().Shell(absl::StrCat("rm ", kPluginDir, "/containers/*/*cpuset"));
  cluster.driver().Kill();
  CHECK(Settled(lists, live_files) == lists);
  CHECK(cluster.CpusOf("both") == (held | Cpus(shared)));
  CHECK_THAT(cluster.EventsOf("both"), !Contains("Warning CPU"));
}

TEST_CASE("An exclusive container has no quota, even after a resize and a kubelet restart",
          "[runtime]") {
  Cluster cluster;
  cluster.Start(PodRequesting("exclusive", "1", "1"));
  const CpuSet held = model::HeldCpus(cluster.Ledger());
  const auto check = [&](const char* moment) {
    INFO(moment);
    CHECK(cluster.CpusOf("exclusive") == held);
    CHECK(cluster.QuotaOf("exclusive") == "max");
    CHECK(Settled(std::string("max"), [&] { return cluster.QuotaOf("exclusive", ".."); }) == "max");
  };
  check("at its start");

  ResizeInRuntime(cluster, "exclusive", 1500, 1500);
  check("resized to a request that would have made it mixed");

  cluster.rig().Restart("kubelet");
  cluster.Start(Pod{.name = "plain", .containers = {Container{.cpu_request = "100m"}}});
  const std::string weight = WeightOf(cluster, "plain");
  cluster.Kubectl({"patch", "pod", "plain", "--subresource=resize", R"(--patch={"spec":
      {"containers": [{"name": "app", "resources": {"requests": {"cpu": "300m"}}}]}})"});
  Await("the resize", [&] { return WeightOf(cluster, "plain") != weight; });
  CHECK(cluster.CpusOf("plain") == cluster.Online() - held);
  check("once a new kubelet has resized its neighbour");
  CHECK_THAT(cluster.EventsOf("exclusive"), !Contains("CPULimitThrottles"));
}

TEST_CASE("A pod with a shared container keeps its own quota") {
  Cluster cluster;
  Pod pod = PodRequesting("half", "1", "1");
  pod.containers.push_back(
      {.name = "helper", .claims = Words{}, .cpu_request = "100m", .cpu_limit = "100m"});
  cluster.Start(pod);
  CHECK(cluster.QuotaOf("half") == "max");
  CHECK(cluster.QuotaOf("half", "..") == "110000");
}

TEST_CASE("A pod is under its limit again for as long as a debug container runs in it") {
  Cluster cluster;
  cluster.Start(PodRequesting("debugged", "1", "1"));
  const auto pod_quota = [&] { return cluster.QuotaOf("debugged", ".."); };
  REQUIRE(Settled(std::string("max"), pod_quota) == "max");
  cluster.Kubectl({"debug", "debugged", "--image=localhost/busybox:test",
                   "--image-pull-policy=Never", "--profile=baseline", "--container=debugger", "--",
                   "sh", "-c", "until [ -e /tmp/go ]; do sleep 0.2; done"});
  CHECK(Settled(std::string("100000"), pod_quota) == "100000");
  CHECK_THAT(cluster.AwaitEvent("debugged", "CPULimitThrottles"), Contains("pod's limit of 1000m"));
  Await("the debugger", [&] {
    return cluster
        .TryKubectl({"exec", "debugged", "--container=debugger", "--", "touch", "/tmp/go"})
        .ok();
  });
  CHECK(Settled(std::string("max"), pod_quota) == "max");
}

TEST_CASE("A claim's `shared` overrides the request, and a limit that leaves no remainder stays") {
  Cluster cluster;
  cluster.Start(PodRequesting("always", "500m", "1", R"({"shared": "always"})"));
  const CpuSet held = model::HeldCpus(cluster.Ledger());
  const CpuSet mixed = held | Cpus(cluster.EnvOf("always").at("DRA_SHARED_CPUSET"));
  CHECK(mixed.size() > held.size());
  CHECK(cluster.CpusOf("always") == mixed);
  CHECK(cluster.QuotaOf("always") == "100000");
  CHECK_THAT(cluster.AwaitEvent("always", "CPULimitThrottles"), Contains("limit of 1000m"));
  CHECK_THAT(cluster.AwaitEvent("always", "CPURequestBelowClaim"),
             Catch::StartsWith("Warning") && Contains("requests 500m"));

  ResizeInRuntime(cluster, "always", 800, 1000);
  CHECK(cluster.CpusOf("always") == mixed);
  CHECK(cluster.QuotaOf("always") == "100000");

  cluster.Delete({"always"});
  cluster.Start(PodRequesting("never", "1500m", "", R"({"shared": "never"})"));
  CHECK(cluster.CpusOf("never") == model::HeldCpus(cluster.Ledger()));
}

}  // namespace
}  // namespace dra_cpu::e2e
