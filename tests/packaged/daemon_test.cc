// The daemon of a package on a GB200. The API server is real; the kubelet and the runtime are
// fakes.
#include <filesystem>
#include <map>
#include <string>

#include "driver/api/claim_object.h"
#include "tests/benchmarks/daemon/bench_node.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

constexpr Shape kGraceCpus = {.sockets = 2, .cores_per_l3 = 72};

// Each of the four GPUs has a node for its memory, and seven empty ones.
Machine MakeGb200() {
  Machine machine = MakeMachine(kGraceCpus);
  for (int id = 2; id < 34; ++id) {
    NumaNode node{.id = id, .memory_bytes = 0, .kind = NodeKind::kEmpty};
    if (id % 8 == 2) {
      node.memory_bytes = uint64_t{184} << 30;
      node.kind = NodeKind::kDeviceMemory;
      node.memory_source = MemorySource::kGpu;
    }
    machine.numa_nodes.push_back(std::move(node));
  }
  return machine;
}

// The masks of the NUMA devices that the API server has for the node, by name.
std::map<std::string, std::string> PublishedNumaMasks(const BenchNode& node) {
  const Json slices = Must(node.api->Send(
      {api::Method::kGet,
       "/apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.nodeName%3D" + node.name}));
  std::map<std::string, std::string> masks;
  for (const Json& slice : slices.at("items")) {
    for (const Json& device : slice.at("spec").at("devices")) {
      if (TextAt(device, "attributes", "dra.cpu/level", "string") != "numa") continue;
      masks[TextAt(device, "name")] = TextAt(device, "attributes", "dra.cpu/cpuMask0", "string");
    }
  }
  return masks;
}

void CheckPublishesPreparesAndPins(BenchNode& node) {
  node.Spawn();
  node.AwaitReady();
  REQUIRE(Eventually([&] { return !PublishedNumaMasks(node).empty(); }));
  const std::string all(18, 'F');
  const std::string none(18, '0');
  CHECK(PublishedNumaMasks(node) ==
        std::map<std::string, std::string>{{"cpudevnuma000", none + all},
                                           {"cpudevnuma001", all + none}});

  const CpuSet online = Cpus("0-143");
  Must(node.runtime.Run({.id = "plain"}));
  const model::ObjectRef claim = node.Allocate("cpudevnuma001", 8);
  node.Prepare(claim);
  const FakeContainer holder = node.HolderOf(claim);
  Must(node.runtime.Run(holder));

  const ContainerView view = node.runtime.Inspect(holder.id);
  CHECK(view.cpus.size() == 8);
  CHECK((view.cpus - Cpus("72-143")).empty());
  CHECK(view.env.at("DRA_CPUSET") == view.cpus.ToString());
  CHECK(view.env.at("DRA_NUMA_DEVICE_MEMORY_NODES") == "2,10,18,26");
  CHECK(Eventually([&] { return node.runtime.CpusOf("plain") == online - view.cpus; }));

  node.runtime.Remove(holder.id);
  node.Unprepare(claim);
  CHECK(Eventually([&] { return node.runtime.CpusOf("plain") == online; }));
  CHECK(node.runtime.violations().empty());
}

TEST_CASE("The packaged daemon publishes, prepares and pins on a generated GB200", "[generated]") {
  BenchNode node(kGraceCpus);
  WriteSysfs(MakeGb200(), node.paths.host_root);
  CheckPublishesPreparesAndPins(node);
}

TEST_CASE("The packaged daemon publishes, prepares and pins on the tree in ./gb200", "[capture]") {
  using std::filesystem::copy_options;
  BenchNode node(kGraceCpus);
  remove_all(node.paths.host_root / "sys/devices");
  copy("gb200", node.paths.host_root, copy_options::recursive | copy_options::copy_symlinks);
  CheckPublishesPreparesAndPins(node);
}

}  // namespace
}  // namespace dra_cpu::testing
