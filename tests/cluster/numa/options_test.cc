#include "tests/cluster/numa/emulated_node.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;
using testing::Cpus;

Request FromMachine(const std::string& name, int cpus, const std::string& parameters) {
  return {.name = name, .device_class = kMachineClass, .cpus = cpus, .parameters = parameters};
}

constexpr char kSpreadingClass[] = R"({
  "apiVersion": "resource.k8s.io/v1", "kind": "DeviceClass", "metadata": {"name": "spreading"},
  "spec": {
    "selectors": [{"cel": {"expression":
      "device.driver == 'dra.cpu' && device.attributes['dra.cpu'].level == 'machine'"}}],
    "config": [{"opaque": {"driver": "dra.cpu", "parameters": {"cpuConfig": {"spread": "numa"}}}}]
  }})";

TEST_CASE("Parameters choose the CPUs, and a claim's override its class's") {
  Cluster cluster;
  cluster.Apply(JsonOf(kSpreadingClass));
  cluster.Defer([&] { cluster.Kubectl({"delete", "deviceclass/spreading"}); });
  cluster.Start(
      PodWithContainerPerRequest("pod", {FromMachine("named", 2, R"({"cpuset": "2,9"})"),
                                         FromMachine("whole", 2, R"({"cores": "whole"})"),
                                         FromMachine("preferred", 1, R"({"isolated": "prefer"})"),
                                         FromMachine("required", 1, R"({"isolated": "require"})"),
                                         {.name = "spread", .device_class = "spreading", .cpus = 4},
                                         {.name = "packed",
                                          .device_class = "spreading",
                                          .cpus = 2,
                                          .parameters = R"({"spread": "none"})"}}));

  CHECK(cluster.CpusOf("pod", "named") == Cpus("2,9"));
  const CpuSet whole = cluster.CpusOf("pod", "whole");
  const CpuSet spread = cluster.CpusOf("pod", "spread");
  const CpuSet packed = cluster.CpusOf("pod", "packed");
  CAPTURE(whole, spread, packed);
  CHECK(whole.size() == 2);
  CHECK(IsWholeCores(whole));
  CHECK((cluster.CpusOf("pod", "preferred") | cluster.CpusOf("pod", "required")) == Cpus("14-15"));
  for (const char* node : {"0-3", "4-7", "8-11", "12-15"}) {
    CHECK(spread.CountCommon(Cpus(node)) == 1);
  }
  CHECK(packed.size() == 2);
  CHECK(packed.front() / 4 == packed.back() / 4);
}

TEST_CASE("Parameters that can never be met are named, with the advice not to wait") {
  Cluster cluster;
  cluster.Apply(JsonOf(kSpreadingClass));
  cluster.Defer([&] { cluster.Kubectl({"delete", "deviceclass/spreading"}); });
  const std::vector<std::pair<Request, std::string>> causes = {
      {FromMachine("too-wide", 1, R"({"cpuset": "0-16384"})"), "cpuConfig.cpuset"},
      {{.name = "contradictory", .device_class = "spreading", .parameters = R"({"cpuset": "5"})"},
       "`spread: numa` cannot choose"},
      {FromMachine("half-core", 3, R"({"cores": "whole"})"), "whole cores"},
      {FromMachine("too-isolated", 3, R"({"isolated": "require"})"), "14-15"}};
  for (const auto& [request, cause] : causes) cluster.Create(PodWith(request.name, request));
  for (const auto& [request, cause] : causes) {
    CHECK_THAT(cluster.AwaitEvent(request.name, "FailedPrepareDynamicResources"),
               Contains(cause) && Contains("waiting will not help"));
  }
  CHECK(cluster.Ledger().empty());
}

TEST_CASE("With wholeCores, a request is rounded up to cores and the floor's sibling is kept") {
  Cluster cluster;
  cluster.driver().Upgrade({"driverConfig.wholeCores=true"});
  CHECK(SettledCapacity(cluster, "cpudevmachine", 14) == 14);
  CHECK(cluster.driver().Capacities().at("cpudevnuma000") == 2);

  cluster.Start(PodWithContainerPerRequest(
      "pod", {{.name = "one", .cpus = 1, .numa_node = 0}, FromMachine("three", 3, "")}));
  CHECK(cluster.CpusOf("pod", "one") == Cpus("2-3"));
  const CpuSet three = cluster.CpusOf("pod", "three");
  CAPTURE(three);
  CHECK(three.size() == 4);
  CHECK(IsWholeCores(three));
  CHECK(SettledCapacity(cluster, "cpudevsocket000", 4) == 4);
}

}  // namespace
}  // namespace dra_cpu::e2e
