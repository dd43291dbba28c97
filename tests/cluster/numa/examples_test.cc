#include "absl/strings/str_replace.h"
#include "tests/cluster/numa/emulated_node.h"
#include "tests/cluster/numa/stand_in_driver.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;
using testing::Cpus;

// Starts an example with the rig's image, and its stand-ins for GPUs. Returns what the pod prints.
std::string RunExample(const Cluster& cluster, const std::string& name) {
  const std::string text = testing::ReadText(SourcePath("manifests/examples/" + name + ".yaml"));
  cluster
      .TryKubectl({"create", "--filename=-"},
                  absl::StrReplaceAll(text, {{"docker.io/library/busybox:1.37", Container().image},
                                             {"gpu.nvidia.com", kNicDriver}}))
      .Checked();
  cluster.AwaitRunning({name});
  std::string log;
  Await("the log of " + name, [&] { return !(log = cluster.Kubectl({"logs", name})).empty(); });
  return log;
}

constexpr char kHugePages[] = "/sys/devices/system/node/node*/hugepages/hugepages-2048kB";

TEST_CASE("The examples for inference and MPI get one thread of each core") {
  Cluster cluster;
  CHECK_THAT(RunExample(cluster, "inference"), Contains("--threads 4 "));
  CHECK(cluster.CpusOf("inference") == Cpus("8,10,12,14"));
  CHECK_THAT(cluster.driver().Command({"status"}).Checked(), Contains("A_ A_\n"));
  cluster.Kubectl({"delete", "pod", "inference"});

  CHECK_THAT(RunExample(cluster, "mpi"), Contains("-np 3 "));
  CHECK(cluster.CpusOf("mpi") == Cpus("2,4,8"));
}

TEST_CASE("The example for training gets CPUs beside each device") {
  const StandInDriver devices;
  // The scheduler of 1.34 could otherwise give a shareable device twice.
  Rig::Current().Kubectl({"patch", "resourceslice", kNicDriver, "--type=json", R"(--patch=[
    {"op": "remove", "path": "/spec/devices/0/allowMultipleAllocations"},
    {"op": "remove", "path": "/spec/devices/1/allowMultipleAllocations"}])"});
  Cluster cluster;
  CHECK_THAT(RunExample(cluster, "training"), Contains("OMP_NUM_THREADS=2 "));
  CHECK(cluster.CpusOf("training") == Cpus("4-5,8-9"));
  CHECK_THAT(cluster.EventsOf("training"), !Contains("CPUsNotAligned"));
}

TEST_CASE("The example for a database goes where huge pages were added, and its pages land there") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  // The kubelet counts huge pages as it starts.
  const auto set_pages = [&rig](const std::string& counts) {
    rig.Shell("set -- " + counts + "; for d in " + kHugePages +
              "; do echo ${1:-0} >$d/nr_hugepages; [ $# = 0 ] || shift; done");
    rig.Restart("kubelet");
  };
  cluster.Defer([&rig] {
    rig.Shell(std::string("for d in ") + kHugePages + "; do echo 0 >$d/nr_hugepages; done");
  });
  set_pages("16 8 24");  // Node 0 has too few CPUs, and node 1 too few pages.

  CHECK_THAT(RunExample(cluster, "database"), Contains("max_parallel_workers=4"));
  CHECK(cluster.CpusOf("database") == Cpus("8-11"));
  CHECK_THAT(rig.Shell(std::string("cat ") + kHugePages + "/free_hugepages"),
             Catch::StartsWith("16\n8\n8\n"));
  CHECK(cluster.Inspect("database", R"(sed -n 's/^Mems_allowed_list:\s*//p' /proc/$pid/status)") ==
        "2\n");
  CHECK_THAT(cluster.driver().Command({"status"}).Checked(), Contains(" 16/48Mi "));
  cluster.Kubectl({"delete", "pod", "database"});
}

}  // namespace
}  // namespace dra_cpu::e2e
