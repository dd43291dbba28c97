// What a grant goes by when its own claim has no other device.
#include "driver/publish/pod_resources.h"
#include "tests/driver/prepare/auto_node.h"
#include "tests/test_node/fake_pod_resources.h"

namespace dra_cpu::testing {
namespace {

v1::PodResources ResourcesOf(const std::string& name, std::optional<int> device_node = {},
                             std::optional<int> memory_node = {}) {
  v1::PodResources pod;
  pod.set_name(PodRef(name).name);
  pod.set_name_space(PodRef(name).name_space);
  v1::ContainerResources& container = *pod.add_containers();
  container.set_name(name);
  if (device_node) container.add_devices()->mutable_topology()->add_nodes()->set_id(*device_node);
  if (memory_node) container.add_memory()->mutable_topology()->add_nodes()->set_id(*memory_node);
  return pod;
}

TEST_CASE("CPUs go next to a container's devices, else its memory, else its free huge pages") {
  const bool automatic = GENERATE(true, false);
  const auto [device, memory, cpus] =
      GENERATE(table<std::optional<int>, std::optional<int>, const char*>(
          {{1, 2, "4-7"}, {std::nullopt, 2, "8-11"}, {std::nullopt, std::nullopt, "0-3"}}));
  CAPTURE(automatic, cpus);
  AutoNode node;
  FakePodResources kubelet(node.paths().kubelet_pod_resources());
  kubelet.Add(ResourcesOf("db", device, memory));
  kubelet.TurnAway(3);
  for (const auto& [numa_node, pages] : {std::pair(0, "8\n"), std::pair(3, "7\n")}) {
    WriteText(node.paths().host_root /
                  absl::StrFormat(
                      "sys/devices/system/node/node%d/hugepages/hugepages-2048kB/free_hugepages",
                      numa_node),
              pages);
  }
  Json pod = GuaranteedPod("db", {{"db", "2"}});
  Json& resources = pod["spec"]["containers"][0]["resources"];
  resources["limits"]["hugepages-2Mi"] = "16Mi";
  if (automatic) {
    node.Arrive(pod, "db");
    node.StartInPod("db", "db", 2000);
  } else {
    resources["claims"][0]["name"] = "cpus";
    pod["spec"]["resourceClaims"][0] = {{"name", "cpus"}, {"resourceClaimName", "db"}};
    node.PutPod(pod);
    REQUIRE(Eventually([&] { return node.KnowsPod(PodRef("db")); }));
    node.Launch("db", {{"cpudevmachine", 2}});
  }
  CHECK(Cpus(cpus).Contains(node.runtime.CpusOf("db")));
}

TEST_CASE("CPUs go next to the devices of a container's other claim, and a miss is reported") {
  AutoNode node;
  node.api.Put(std::string(kSlicesPath) + "/gpus", R"({"spec": {"driver": "gpu.example.com",
      "pool": {"name": "node-1"}, "devices": [{"name": "gpu-0", "attributes": {"numaNode": {"int": 1}}}]}})"_json);
  node.Allocate(AllocatedClaim("gpu", {{.device = "gpu-0", .driver = "gpu.example.com"}}));
  for (const std::string name : {"near", "far"}) {
    Json pod = GuaranteedPod(name, {{name, "4"}});
    pod["spec"]["containers"][0]["resources"]["claims"][0]["name"] = "gpu";
    pod["spec"]["resourceClaims"][0] = {{"name", "gpu"}, {"resourceClaimName", "gpu"}};
    node.Arrive(pod, name);
    node.StartInPod(name, name, 4000);
  }
  CHECK(node.runtime.CpusOf("near") == Cpus("4-7"));
  node.ExpectEvent("far", "CPUsNotAligned");
}

TEST_CASE("PodResources has the kubelet's answer, with exclusive CPUs and with unknown fields") {
  AutoNode node;
  FakePodResources kubelet(node.paths().kubelet_pod_resources());
  v1::PodResources newer = ResourcesOf("db", 1);
  const std::string unknown =
      "\x7a\x05"
      "newer";  // Field 15.
  REQUIRE(newer.mutable_containers(0)->MergeFromString(unknown));
  for (const v1::PodResources& pod : {newer, ResourcesOf("plain")}) kubelet.Add(pod);
  const CpuSet cpus = node.Run("db", 2);
  node.StartInPod("plain", "plain", 100);
  node.Status();

  const auto server = Must(publish::PodResourcesServer::Start(node.paths(), *node.feed));
  const runtime::PodResources agent(node.paths().pod_resources(), std::chrono::seconds(30));
  const v1::ListPodResourcesResponse all = Must(agent.Ask(v1::ListPodResourcesRequest()));
  REQUIRE(all.pod_resources_size() == 2);
  const v1::ContainerResources& holder = all.pod_resources(0).containers(0);
  CHECK(std::ranges::equal(holder.cpu_ids(), std::vector{cpus.front(), cpus.back()}));
  CHECK(holder.SerializeAsString().ends_with(unknown));
  CHECK(holder.devices_size() == 1);
  CHECK(all.pod_resources(1).containers(0).cpu_ids().empty());

  v1::GetPodResourcesRequest one;
  one.set_pod_name(PodRef("db").name);
  CHECK(Must(agent.Ask(one)).pod_resources().containers(0).cpu_ids_size() == 2);
  one.set_pod_name("absent");
  CHECK_THAT(ErrorOf(agent.Ask(one)), Catch::Contains("no such pod"));
  CHECK(Must(agent.Ask(v1::AllocatableResourcesRequest())).cpu_ids_size() == 15);
}

}  // namespace
}  // namespace dra_cpu::testing
