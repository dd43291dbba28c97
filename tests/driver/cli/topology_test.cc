#include <sstream>

#include "driver/cli/commands.h"
#include "tests/topology/trees.h"

namespace dra_cpu::testing {
namespace {

std::string ShowTopology(const cli::Arguments& arguments) {
  std::ostringstream out;
  Must(cli::TopologyCommand(arguments, out));
  return out.str();
}

SCENARIO("`topology` shows GPU memory with its evidence") {
  const Host host;
  host.PutNode(2, "", 4 << 20);
  for (const int id : Cpus("3-9")) host.PutNode(id, "", 0);
  host.Put("node/node2/distance", "120 80 10 11 11 11 11 11 11 11");
  host.Put("/proc/driver/nvidia/gpus/0008:01:00.0/numa_status", "Node: 2");
  host.Put("/sys/devices/pci0008:00/pci_bus/0008:00/cpulistaffinity", "4-7");
  cli::Arguments arguments{.paths = {.host_root = host.root()}};

  THEN("empty nodes share a row of the table") {
    CHECK(ShowTopology(arguments) == R"(Online CPUs:       8 (0-7)
Cores:             4
Threads per core:  2
L3 groups:         2

SOCKET  NODES  CPUS  PCIE ROOTS
0       0      0-3   -
1       1      4-7   pci0008:00

NODE  KIND           ELIGIBLE  MEMORY    CPUS
0     cpu-memory     yes       16.0 GiB  0-3
1     cpu-memory     yes       16.0 GiB  4-7
2     device-memory  no        4.0 GiB   -
3-9   empty          no        -         -

NODE  MEMORY SOURCE  NEAR NODES  EVIDENCE
2     gpu            1           numa_status of NVIDIA GPU 0008:01:00.0
)");
  }
  THEN("JSON has every node") {
    arguments.format = cli::Format::kJson;
    const Json document = Must(ParseJson(ShowTopology(arguments)));
    CHECK(document["online"] == "0-7");
    CHECK(document["sockets"].get<Lists>() == Lists{"0-3", "4-7"});
    CHECK(document["cores"].get<Lists>() == Lists{"0-1", "2-3", "4-5", "6-7"});
    REQUIRE(document["numaNodes"].size() == 10);
    const Json& gpu = document["numaNodes"][2];
    CHECK(gpu["kind"] == "device-memory");
    CHECK(gpu["eligible"] == false);
    CHECK(gpu["memoryBytes"] == uint64_t{4} << 30);
    CHECK(gpu["memorySource"] == "gpu");
    CHECK(document["numaNodes"][0]["memorySource"].is_null());
  }
  THEN("memoryNodes overrides it, and says where it does not apply") {
    arguments.config = WriteText(host.root() / "config.yaml", "memoryNodes: {2: cxl, 0: gpu}");
    CHECK_THAT(ShowTopology(arguments),
               Catch::Contains("cxl            1           set by memoryNodes") &&
                   Catch::Contains("so not to 0."));
  }
}

}  // namespace
}  // namespace dra_cpu::testing
