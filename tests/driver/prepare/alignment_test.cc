#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

constexpr char kListNodeSlices[] =
    "GET /apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.nodeName%3Dnode-1";

Result Gpu(const std::string& name) { return {name, nullptr, "gpu", "gpu.example.com"}; }

void PublishGpus(TestNode& node, const std::map<std::string, std::string>& attributes_by_name) {
  Json spec = {{"driver", "gpu.example.com"}, {"pool", {{"name", kNodeName}, {"generation", 1}}}};
  for (const auto& [name, attributes] : attributes_by_name) {
    spec["devices"].push_back({{"name", name}, {"attributes", Json::parse(attributes)}});
  }
  node.api.Put(std::string(kSlicesPath) + "/gpus", {{"spec", spec}});
}

// Puts device 0000:81:00.0 under root pci0000:80, on NUMA node 2.
void PlugInGpu(const TestNode& node) {
  const auto sys = node.paths().host_root / "sys";
  WriteText(sys / "devices/pci0000:80/pci_bus/0000:80/cpulistaffinity", "8-11");
  WriteText(sys / "devices/pci0000:80/0000:81:00.0/numa_node", "2");
  WriteText(sys / "devices/pci0000:80/0000:81:00.0/local_cpulist", "8-11");
  create_directories(sys / "bus/pci/devices");
  create_symlink("../../../devices/pci0000:80/0000:81:00.0", sys / "bus/pci/devices/0000:81:00.0");
}

TEST_CASE("A wide request lands next to the claim's GPU") {
  TestNode node;
  PlugInGpu(node);
  const std::string attributes = GENERATE(
      R"({"resource.kubernetes.io/pciBusID": {"string": "0000:81:00.0"}, "numaNode": {"int": 1}})",
      R"({"pciBusID": {"string": "0000:ff:00.0"}, "dra.net/numaNode": {"int": 2}})",
      R"({"resource.kubernetes.io/numaNode": {"ints": [2, 3]}})",
      R"({"numaNode": {"int": -1}, "resource.kubernetes.io/pcieRoot": {"string": "pci0000:80"}})");
  PublishGpus(node, {{"gpu-0", attributes}, {"gpu-1", R"({"numaNode": {"int": 1}})"}});
  CAPTURE(attributes);
  CHECK(Cpus("8-11").Contains(node.Launch("a", {Gpu("gpu-0"), {.cpus = 2}})));
}

TEST_CASE("Every GPU gets CPUs beside it, or the pod is told") {
  TestNode node;
  PublishGpus(node, {{"x", R"({"numaNode": {"int": 1}})"}, {"y", R"({"numaNode": {"int": 3}})"}});
  const Json config = {{"spread", GENERATE("none", "numa")}};
  CHECK(node.Launch("a", {Gpu("x"), Gpu("y"), {.cpus = 4}}, config) == Cpus("4-5,12-13"));
  node.Launch("rest", {{"cpudevnuma001", 2}});
  CHECK(node.Launch("b", {Gpu("x"), Gpu("y"), {.cpus = 2}}, config) == Cpus("14-15"));
  node.ExpectEvent("b", "its devices or memory are next to CPUs 4-7");
}

TEST_CASE("A request that cannot be aligned is granted, and its pod is told") {
  TestNode node;
  PublishGpus(node, {{"gpu-0", R"({"numaNode": {"int": 3}})"}});
  CHECK(node.Launch("a", {Gpu("gpu-0"), {"cpudevsocket000", 2}}).size() == 2);
  node.ExpectEvent("a", "CPUsNotAligned: claim default/a got CPUs");
  node.ExpectEvent("a", "its devices or memory are next to CPUs 12-15");
}

TEST_CASE("Only a claim with something to align with looks up slices") {
  TestNode node;
  PublishGpus(node, {{"gpu-0", R"({"numaNode": {"int": 1}})"}});
  node.ExpectRulesHold();
  const int lists = node.api.Count(kListNodeSlices);
  node.Launch("alone", {{}});
  CHECK_FALSE(
      node.Launch("opted-out", {Gpu("gpu-0"), {}}, {{"align", false}}).Intersects(Cpus("4-7")));
  CHECK(node.api.Count(kListNodeSlices) == lists);
  node.Launch("aligned", {Gpu("gpu-0"), {}});
  CHECK(node.api.Count(kListNodeSlices) == lists + 1);
}

}  // namespace
}  // namespace dra_cpu::testing
