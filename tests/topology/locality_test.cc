#include "topology/locality.h"

#include "tests/topology/trees.h"

namespace dra_cpu::testing {
namespace {

constexpr char kNic[] = "/sys/devices/pci0000:80/0000:80:01.0/0000:8a:00.0";

class HostWithNic : public Host {
 public:
  HostWithNic() {
    PutNic("numa_node", "1");
    Link("/sys/bus/pci/devices/0000:8a:00.0", kNic);
  }
  void PutNic(const std::string& file, const std::string& text) const {
    Put(kNic + ("/" + file), text);
  }
  absl::StatusOr<Locality> Locate(std::string_view device) const {
    return LocateDevice(root(), Read(), device);
  }
};

TEST_CASE("A device is found by any spelling of its address, or by an interface above it") {
  const HostWithNic host;
  host.PutNic("virtio0/status", "1");
  host.Link("/sys/class/net/eth0/device", kNic + std::string("/virtio0"));
  host.Link("/sys/class/net/bond0/lower_eth0", "/sys/class/net/eth0");
  host.Link("/sys/class/net/bond0/lower_bond0", "/sys/class/net/bond0");
  const Locality locality =
      Must(host.Locate(GENERATE("0000:8a:00.0", "8a:00.0", "00000000:8A:00.0", "eth0", "bond0")));
  CHECK(locality.cpus == Cpus("4-7"));
  CHECK(locality.numa_node == 1);
  CHECK(locality.pcie_root == "pci0000:80");
}

TEST_CASE("A device without a node gets the CPUs it lists, else all") {
  const HostWithNic host;
  host.PutNic("numa_node", GENERATE("-1", "9", "junk"));
  CHECK(Must(host.Locate("8a:00.0")).cpus == Cpus("0-7"));
  CHECK_FALSE(Must(host.Locate("8a:00.0")).numa_node);
  host.PutNic("local_cpulist", "2-3,100");
  CHECK(Must(host.Locate("8a:00.0")).cpus == Cpus("2-3"));
  CHECK(Must(host.Locate("8a:00.0")).numa_node == 0);
}

TEST_CASE("A device on a node without CPUs gets those of the nearest with some") {
  const HostWithNic host;
  host.PutNode(2, "", 1024);
  host.PutNode(3, "", 0);
  host.Put("node/node2/distance", "120 80 10 11");
  host.PutNic("numa_node", "2");
  CHECK(Must(host.Locate("8a:00.0")).cpus == Cpus("4-7"));
  CHECK(CpusNearNode(host.Read(), 9).empty());
}

TEST_CASE("A virtual interface is near every CPU") {
  const HostWithNic host;
  host.Put("/sys/class/net/lo/mtu", "65536");
  const Locality locality = Must(host.Locate("lo"));
  CHECK(locality.cpus == Cpus("0-7"));
  CHECK(locality.pcie_root.empty());
}

TEST_CASE("An unknown device is NotFound, and a name never acts as a path") {
  const HostWithNic host;
  host.Put("/sys/class/net/lo/mtu", "65536");
  const auto result = host.Locate(GENERATE("0000:99:00.0", "eth9", "", "..", "../net/lo", "lo/"));
  CHECK(absl::IsNotFound(result.status()));
  CHECK_THAT(ErrorOf(result), Catch::Contains("lspci -D"));
}

TEST_CASE("A socket lists each root that is local to it once") {
  const HostWithNic host;
  host.Put("/sys/devices/pci0000:00/pci_bus/0000:00/cpuaffinity", "0f");
  host.Link("/sys/class/pci_bus/0000:00", "/sys/devices/pci0000:00/pci_bus/0000:00");
  host.Put("/sys/devices/pci0000:80/0000:80:01.0/numa_node", "1");
  host.Put("/sys/devices/pci10000:ff/10000:ff:00.0/numa_node", "-1");
  const std::string deep = "/sys/devices/platform/pcie/pci0002:00/pci_bus/0002:00";
  host.Put(deep + "/cpulistaffinity", "4-7");
  host.Link("/sys/class/pci_bus/0002:00", deep);

  const Machine machine = host.Read();
  CHECK(machine.sockets.at(0).pcie_roots == Lists{"pci0000:00", "pci10000:ff"});
  CHECK(machine.sockets.at(1).pcie_roots == Lists{"pci0000:80", "pci0002:00", "pci10000:ff"});
  CHECK(Must(CpusNearPcieRoot(host.root(), machine, "pci0000:80")) == Cpus("4-7"));
  CHECK(absl::IsNotFound(CpusNearPcieRoot(host.root(), machine, "../devices").status()));
}

}  // namespace
}  // namespace dra_cpu::testing
