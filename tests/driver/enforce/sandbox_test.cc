// Runtimes such as gVisor and Kata run all of a pod in one sandbox, outside its containers'
// cgroups.
#include "driver/enforce/release.h"
#include "tests/driver/enforce/pinned_node.h"

namespace dra_cpu::testing {
namespace {

// Gives the pod's cgroup a cpuset, and returns that cgroup.
std::filesystem::path MakePodCpuset(const PinnedNode& node) {
  auto folder = node.paths.host_root / "sys/fs/cgroup/kubepods/pod-uid";
  WriteText(folder / "cpuset.cpus.effective", "0-7\n");
  std::filesystem::create_symlink("cpuset.cpus.effective", folder / "cpuset.cpus");
  return folder;
}

bool PodReaches(const PinnedNode& node, const std::string& cpulist) {
  return Eventually([&] { return node.PodCgroup("pod-uid", "cpuset.cpus") == cpulist; });
}

SCENARIO(
    "A sandbox is kept off claimed CPUs through its pod's cgroup, until the node is released") {
  PinnedNode node;
  const std::filesystem::path pod = MakePodCpuset(node);
  const std::string handler = GENERATE("kata-qemu", "runsc", "tells-nothing");
  if (handler != "kata-qemu") WriteText(pod / "app/cpu.stat", "usage_usec 0\n");
  node.Run({.id = "app", .pod = {.runtime_handler = handler}});
  // Kata would give its VM a CPU for each of the pool's.
  CHECK(node.runtime.Inspect("app").stored_cpus.empty() == (handler != "tells-nothing"));

  node.Prepare(ClaimOf("db", "4-5"));
  CHECK(node.PodCgroup("pod-uid", "cpuset.cpus") == "0-3,6-7");
  node.clock.Advance(std::chrono::minutes(1));
  CHECK(node.Describe().containers.at(0).actual == Cpus("0-3,6-7"));
  CHECK(node.runtime.Inspect("app").updates == 0);

  if (handler == "kata-qemu") return;  // The fake's CRI does not name its runtime.
  node.StopDriver();
  Must(Must(enforce::ReleaseNode(node.paths, MakeMachine(node.setup.shape))).error);
  CHECK(node.PodCgroup("pod-uid", "cpuset.cpus") == "0-7");
}

SCENARIO(
    "A sandbox has the CPUs of all its containers, and a holder is told if those are not its own") {
  PinnedNode node;
  MakePodCpuset(node);
  node.Prepare(ClaimOf("db", "4-5"));
  node.Prepare(ClaimOf("other", "6"));
  const FakePod pod{.runtime_handler = "gvisor"};
  node.Run({.id = "holder", .pod = pod, .env = {TokenVariable("db")}});
  CHECK(PodReaches(node, "4-5"));
  CHECK(node.Errors().empty());
  node.Run({.id = "sidecar", .pod = pod});
  CHECK(PodReaches(node, "0-5,7"));
  CHECK_THAT(node.AwaitViolation(),
             Catch::Contains("holder shares one sandbox") && Catch::Contains("run on CPUs 0-5,7"));
}

SCENARIO("A sandbox that is not even in its pod's cgroup is not taken for confined") {
  PinnedNode node;
  WriteText(MakePodCpuset(node) / "cpu.stat", "usage_usec 0\n");
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run({.id = "holder", .pod = {.runtime_handler = "kata"}, .env = {TokenVariable("db")}});
  CHECK_THAT(node.AwaitViolation(), Catch::Contains("outside its pod's cgroup"));
}

}  // namespace
}  // namespace dra_cpu::testing
