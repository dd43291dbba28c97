#include <sstream>

#include "driver/cli/commands.h"
#include "tests/topology/trees.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("`placement` gives a device's CPUs, mask, node and root") {
  const Host host;
  const std::string device = "/sys/devices/pci0000:40/0000:41:00.0";
  host.Put(device + "/numa_node", "0");
  host.Link("/sys/bus/pci/devices/0000:41:00.0", device);
  cli::Arguments arguments{.operand = "41:00.0", .paths = {.host_root = host.root()}};
  std::ostringstream out;

  SECTION("as text") {
    Must(cli::PlacementCommand(arguments, out));
    CHECK(out.str() == R"(Device:     41:00.0
CPUs:       0-3
Mask:       0x0F
NUMA node:  0
PCIe root:  pci0000:40
)");
  }
  SECTION("as JSON, for a device without a node") {
    host.Put(device + "/numa_node", "-1");
    arguments.format = cli::Format::kJson;
    Must(cli::PlacementCommand(arguments, out));
    CHECK(Must(ParseJson(out.str())) == Json{{"device", "41:00.0"},
                                             {"cpus", "0-7"},
                                             {"mask", "0xFF"},
                                             {"numaNode", nullptr},
                                             {"pcieRoot", "pci0000:40"}});
  }
  SECTION("or an error") {
    arguments.operand = "eth7";
    CHECK_THAT(ErrorOf(cli::PlacementCommand(arguments, out)), Catch::Contains("\"eth7\""));
    CHECK(out.str().empty());
  }
}

}  // namespace
}  // namespace dra_cpu::testing
