#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/cluster/numa/emulated_node.h"

namespace dra_cpu::e2e {
namespace {

using testing::Cpus;

const Words kAutoClaims = {"autoClaims.enabled=true", "autoClaims.namespaces={*}"};

// A Guaranteed pod of one CPU with a further limit, and with a written claim or without.
Pod Needing(const std::string& name, const std::string& limit, bool written) {
  Pod pod = GuaranteedPod(name);
  pod.containers[0].patch =
      absl::Substitute(R"({"resources": {"limits": {"memory": "64Mi", $0}}})", limit);
  if (written) pod.claims = {{.requests = {{.device_class = kMachineClass}}}};
  return pod;
}

TEST_CASE(
    "CPUs go next to a device plugin's device and to huge pages, with the kubelet's managers on "
    "and off") {
  const bool managers = GENERATE(false, true);
  CAPTURE(managers);
  Cluster cluster;
  const Rig& rig = cluster.rig();
  const auto set_pages = [&rig](int count) {
    rig.Shell(
        absl::StrCat("echo ", count,
                     " >/sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages"));
  };
  const auto forget_memory = [&rig] {  // The kubelet refuses the state of another policy.
    rig.Shell("rm -f /var/lib/kubelet/memory_manager_state");
  };
  cluster.driver().Upgrade(kAutoClaims);
  set_pages(16);
  forget_memory();
  cluster.Reconfigure(
      "kubelet",
      !managers ? ""
                : R"($a topologyManagerPolicy: single-numa-node\nmemoryManagerPolicy: Static\n)"
                  R"(reservedMemory: [{numaNode: 0, limits: {memory: 50Mi}}])");
  cluster.Defer([&] {
    cluster.Kubectl({"delete", "pods", "--all"});
    set_pages(0);
    forget_memory();
  });
  const std::string pid =
      rig.Shell(absl::StrCat(rig.CopyToNode(DRA_CPU_STAND_IN_DEVICE_PLUGIN),
                             " example.com/gpu 1 1 1 >/dev/null 2>&1 & echo $!"));
  cluster.Defer([&rig, pid] { rig.Shell("kill " + pid); });

  constexpr char kGpu[] = R"("example.com/gpu": 1)";
  constexpr char kPages[] = R"("hugepages-2Mi": "8Mi")";
  cluster.Start({Needing("gpu", kGpu, false), Needing("gpu-written", kGpu, true),
                 Needing("pages", kPages, false), Needing("pages-written", kPages, true)});
  for (const std::string pod : {"gpu", "gpu-written", "pages", "pages-written"}) {
    CAPTURE(pod);
    const CpuSet cpus = cluster.CpusOf(pod);
    CHECK(cpus.size() == 1);
    CHECK(Cpus(pod.starts_with("gpu") ? "4-7" : "0-3").Contains(cpus));
    CHECK_THAT(cluster.EventsOf(pod), !Catch::Contains("CPUsNotAligned"));
  }

  Pod large = Needing("large", kGpu, false);
  large.containers[0].cpu_limit = "3";
  cluster.Start(large);
  CHECK_THAT(cluster.AwaitEvent("large", "Warning CPUsNotAligned"),
             Catch::Contains("next to CPUs 4-7"));
  if (!managers) return;
  cluster.Start(GuaranteedPod("memory"));
  const std::string nodes =
      cluster.Inspect("memory", R"(sed -n 's/^Mems_allowed_list:\s*//p' /proc/$pid/status)");
  CHECK(cluster.EnvOf("memory").at("DRA_NUMA_NODES") + "\n" == nodes);
}

TEST_CASE("A pod's containers share a NUMA node, and grow and shrink in place") {
  Cluster cluster;
  cluster.driver().Upgrade(kAutoClaims);
  cluster.Start(
      Pod{.name = "db", .containers = {Guaranteed("app", "1"), Guaranteed("other", "1")}});
  const CpuSet other = cluster.CpusOf("db", "other");
  const CpuSet one = cluster.CpusOf("db");
  CHECK(one.front() / 4 == other.front() / 4);
  const auto resized = [&](int count) {
    cluster.Resize("db", "cpu", std::to_string(count));
    CHECK(Settled(count, [&] { return cluster.CpusOf("db").size(); }) == count);
    CpuSet cpus = cluster.CpusOf("db");
    CHECK(SettledLiveFile(cluster, "db", "cpuset", cpus) == cpus);
    CHECK(cluster.SettledShownCpus("db", cpus | other) == (cpus | other));
    for (const char* folder : {".", ".."}) {
      CHECK(Settled(std::string("max"), [&] { return cluster.QuotaOf("db", folder); }) == "max");
    }
    return cpus;
  };
  const CpuSet five = resized(5);
  CHECK(five.Contains(one));
  CHECK(five.Contains(resized(2)));
  CHECK(cluster.CpusOf("db", "other") == other);
  CHECK(cluster.Kubectl({"get", "pod", "db", "-o=jsonpath={..restartCount}"}) == "0 0");
  cluster.Delete({"db"});
}

}  // namespace
}  // namespace dra_cpu::e2e
