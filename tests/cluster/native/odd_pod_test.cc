// Pods and claims that are written in ways that the driver does not expect.
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

TEST_CASE("A holder runs pinned whatever read-only volumes it has", "[runtime]") {
  Cluster cluster;
  cluster.Kubectl({"create", "configmap", "files", "--from-literal=name=text"});
  Pod pod = PodWith("pod", {});
  pod.patch = R"({"volumes": [{"name": "files", "configMap": {"name": "files"}}]})";
  pod.containers.clear();
  const Words paths = {"/opt", "/opt/dra-cpu", "/var/run", "/run", "/run/dra-cpu/mine"};
  for (const std::string& path : paths) {
    pod.containers.push_back(
        {.name = absl::StrCat("app", pod.containers.size()),
         .patch = absl::StrCat(R"({"volumeMounts": [{"name": "files", "mountPath": ")", path,
                               R"("}]})")});
  }
  cluster.Start(pod);
  for (size_t i = 0; i < paths.size(); ++i) {
    CAPTURE(paths[i]);
    const std::string name = absl::StrCat("app", i);
    CHECK(cluster.CpusOf("pod", name) == model::HeldCpus(cluster.Ledger()));
    CHECK(cluster.Inspect("pod", absl::StrCat("cat /proc/$pid/root", paths[i], "/name"), name) ==
          "text");
  }
  const auto has = [&](const std::string& container, const std::string& path) {
    return cluster.TryKubectl({"exec", "pod", "-c", container, "--", "test", "-e", path}).ok();
  };
  CHECK(has("app0", "/var/run/kubernetes.io/dra-device-attributes"));
  CHECK(has("app2", "/opt/dra-cpu/bin/dra-cpu-exec"));
  CHECK_THAT(cluster.EventsOf("pod"), !Contains("Failed"));
}

TEST_CASE("A pod with a read-only volume at /opt can join a claim that is in use", "[runtime]") {
  Cluster cluster;
  cluster.Kubectl({"create", "configmap", "files", "--from-literal=name=text"});
  cluster.Create(Claim{});
  cluster.Start(Pod{.name = "first", .shared_claims = {"cpus"}});
  cluster.Start(Pod{
      .name = "late",
      .shared_claims = {"cpus"},
      .containers = {{.patch = R"({"volumeMounts": [{"name": "files", "mountPath": "/opt"}]})"}},
      .patch = R"({"volumes": [{"name": "files", "configMap": {"name": "files"}}]})"});
  CHECK(cluster.CpusOf("late") == model::HeldCpus(cluster.Ledger()));

  cluster.Start(Pod{.name = "last", .shared_claims = {"cpus"}});
  CHECK(cluster.TryKubectl({"exec", "last", "--", "test", "-e", "/opt/dra-cpu/bin/dra-cpu-exec"})
            .ok());
}

TEST_CASE("With resources for the whole pod, a holder gets just its CPU, and its request counts") {
  Cluster cluster;
  Pod pod = PodWith("pod", {});
  pod.containers.push_back({.name = "sidecar", .claims = Words()});
  const bool limited = GENERATE(true, false);
  pod.patch = limited ? R"({"resources": {"limits": {"cpu": "1200m"}}})"
                      : R"({"resources": {"requests": {"cpu": "1200m"}}})";
  cluster.Start(pod);
  CHECK(cluster.CpusOf("pod") == model::HeldCpus(cluster.Ledger()));
  Await("the claim's status",
        [&] { return absl::StrContains(Dump(cluster.ClaimOf("pod")), "mixed"); });
  if (limited) {  // The sidecar runs on the pool, so the limit stays, and it can use all of that.
    CHECK_THAT(cluster.AwaitEvent("pod", "CPULimitThrottles"),
               Contains("remove the pod's CPU limit"));
  }
  CHECK_THAT(cluster.EventsOf("pod"), !Contains(limited ? "CPURequestBelowClaim" : "Warning CPU"));
}

TEST_CASE("A claim shows its CPUs however its parameters are spelled, and they stay so") {
  Cluster cluster;
  const std::string path =
      "/apis/resource.k8s.io/v1/namespaces/" + cluster.name() + "/resourceclaims";
  const std::string deep = std::string(300, '[') + std::string(300, ']');
  cluster
      .TryKubectl({"create", "--raw", path, "--filename=-"}, R"({"apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaim", "metadata": {"name": "cpus"}, "spec": {"devices": {
        "requests": [{"name": "cpus", "exactly": {"deviceClassName": "dra.cpu"}}],
        "config": [
          {"opaque": {"driver": "dra.cpu", "parameters": {"cpuConfig": {"shared": "never", "movable": false}}}},
          {"opaque": {"driver": "nic.example.com", "parameters": {"vf": 3, "mtu": 9000, "deep": )" +
                                                                 deep + "}}}]}}}")
      .Checked();
  cluster.Start(Pod{.name = "pod", .shared_claims = {"cpus"}});
  const std::string shown = absl::StrCat(R"("cpuset":")", cluster.CpusOf("pod").ToString(), R"(")");
  std::string claim;
  Await("the claim's status", [&] {
    return absl::StrContains(claim = cluster.Kubectl({"get", "--raw", path + "/cpus"}), shown);
  });
  CHECK_THAT(claim, Contains(R"({"vf":3,"mtu":9000,)") && !Contains(R"("mtu":9000,"vf":3)"));
  CHECK_THAT(cluster.AwaitEvent("pod", "CPUCapacityNotSet"), Contains("capacity"));

  cluster.Delete({"pod"});  // The rules read every claim, and not this deep.
  cluster.Kubectl({"delete", "resourceclaim/cpus"});
}

TEST_CASE("A holder that restarts has its warning counted, not repeated") {
  Cluster cluster;
  cluster.Start(PodWith("pod", {}));
  for (int i = 0; i < 2; ++i) cluster.RestartContainer("pod");
  const auto counts = [&] {
    return cluster.Kubectl({"get", "events", "--field-selector=reason=CPURequestBelowClaim",
                            "--output=jsonpath={.items[*].count}"});
  };
  CHECK(Settled(std::string("3"), counts) == "3");
}

TEST_CASE("A pod whose containers forget to name its claim is told so") {
  Cluster cluster;
  Pod pod = PodWith("pod", {});
  pod.containers[0].claims = Words();
  cluster.Start(pod);
  CHECK_THAT(cluster.AwaitEvent("pod", "Warning CPUsNotPinned"), Contains("resources.claims"));
}

}  // namespace
}  // namespace dra_cpu::e2e
