#include "absl/strings/substitute.h"
#include "tests/cluster/numa/emulated_node.h"
#include "tests/cluster/numa/stand_in_driver.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;
using testing::Cpus;

constexpr char kNicOnNode1[] = "0000:41:00.0";
constexpr char kNicOnNode2[] = "0000:81:00.0";

Pod PodWithNic(const std::string& name, const char* address, const Request& cpus) {
  Pod pod = PodWith(name, cpus);
  pod.claims.front().requests.push_back(
      {.name = "nic",
       .device_class = kNicDriver,
       .cpus = 0,
       .patch = absl::Substitute(R"({"selectors": [{"cel": {"expression":
           "device.attributes['resource.kubernetes.io'].pciBusID == '$0'"}}]})",
                                 address)});
  return pod;
}

Pod OnOneNumaNode(Pod pod) {
  pod.claims.front().patch =
      R"({"constraints": [{"matchAttribute": "resource.kubernetes.io/numaNode"}]})";
  return pod;
}

TEST_CASE(
    "CPUs come from next to a claim's NIC: if they fit by default, always with a constraint") {
  const StandInDriver nic_driver;
  Cluster cluster;
  cluster.Start(
      {PodWithNic("aligned", kNicOnNode1, {.device_class = kMachineClass, .cpus = 1}),
       PodWithNic(
           "opted-out", kNicOnNode1,
           {.device_class = kMachineClass, .cpus = 3, .parameters = R"({"align": false})"})});
  cluster.Start(OnOneNumaNode(PodWithNic("matched", kNicOnNode1, {.cpus = 2})));
  CHECK(cluster.CpusOf("aligned").CountCommon(Cpus("4-7")) == 1);
  CHECK(cluster.CpusOf("opted-out") == Cpus("8-10"));  // The highest node that has memory.
  CHECK(cluster.CpusOf("matched").CountCommon(Cpus("4-7")) == 2);

  // Each NIC now has one free CPU next to it, and node 3 has four.
  cluster.Create(OnOneNumaNode(PodWithNic("insisting", kNicOnNode1, {.cpus = 3})));
  cluster.Start(PodWithNic("missed", kNicOnNode2, {.device_class = kMachineClass, .cpus = 2}));
  CHECK_THAT(
      cluster.AwaitEvent("missed", "Warning CPUsNotAligned"),
      Contains("got CPUs " + cluster.CpusOf("missed").ToString()) && Contains("next to CPUs 8-11"));
  CHECK_THAT(cluster.EventsOf("aligned"), !Contains("CPUsNotAligned"));
  cluster.AwaitEvent("insisting", "cannot allocate all claims");
  CHECK(At(cluster.ClaimOf("insisting"), "status", "allocation").is_null());
}

}  // namespace
}  // namespace dra_cpu::e2e
