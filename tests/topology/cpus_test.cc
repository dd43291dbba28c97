#include "tests/topology/trees.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;

TEST_CASE("A machine is read back from its tree") {
  Machine machine = MakeMachine({.sockets = 2,
                                 .nodes_per_socket = 2,
                                 .l3_per_node = 2,
                                 .cores_per_l3 = 2,
                                 .threads_per_core = 2});
  machine.isolated = Cpus("30-31");
  machine.core_types = {Cpus("16-31"), Cpus("0-15")};
  machine.sockets[1].pcie_roots = {"pci0000:80", "pci0000:c0"};
  const TempDir root;
  WriteSysfs(machine, root.path());
  CHECK(ReadChecked(root.path()) == machine);
  CHECK(ThreadsPerCore(machine) == 2);
}

TEST_CASE("Offline CPUs are in no group, even where lists still name them") {
  const Host host;
  const std::string before = HotplugFingerprint(host.root());
  host.Put("cpu/isolated", "5-7");
  if (GENERATE(true, false)) {
    host.Put("cpu/online", "1-5");
    CHECK(HotplugFingerprint(host.root()) != before);
  } else {
    host.Remove("cpu/online");
    host.Remove("cpu/present");
    host.PutEach("0,6-7", "online", "0");
  }
  const Machine machine = host.Read();
  CHECK(machine.offline == Cpus("0,6-7"));
  CHECK(machine.isolated == Cpus("5"));
  CHECK(machine.mask_width == 8);
  CHECK(ListsOf(machine.cores) == Lists{"1", "2-3", "4-5"});
}

TEST_CASE("Tickless CPUs are read, however the kernel says that there are none") {
  const auto [text, cpus] = GENERATE(
      table<std::string, std::string>({{"2-3,99", "2-3"}, {"", ""}, {"          (null)", ""}}));
  const Host host;
  host.Put("cpu/nohz_full", text);
  CHECK(host.Read().tickless == Cpus(cpus));
}

TEST_CASE("Sockets keep the kernel's ids only if those are usable") {
  const auto [first, second, ids, cpus] = GENERATE(table<std::string, std::string, CpuSet, Lists>({
      {"8442", "36", {36, 8442}, {"4-7", "0-3"}},
      {"-1", "-1", {0, 1}, {"0-3", "4-7"}},
      {"5", "5", {0, 1}, {"0-3", "4-7"}},
      {"5", "junk", {0, 1}, {"0-3", "4-7"}},
  }));
  const Host host;
  host.PutEach("0-3", "topology/physical_package_id", first);
  host.PutEach("4-7", "topology/physical_package_id", second);
  const Machine machine = host.Read();
  REQUIRE(ListsOf(machine.sockets) == cpus);
  CHECK(CpuSet{machine.sockets[0].id, machine.sockets[1].id} == ids);
}

TEST_CASE("Old names, masks and NUL bytes give the same machine") {
  const Host host;
  const Machine expected = host.Read();
  host.RemoveEach("0-7", "topology/core_cpus_list");
  host.RemoveEach("0-7", "topology/package_cpus_list");
  host.RemoveEach("0-7", "cache/index3/shared_cpu_list");
  host.Remove("node/node1/cpulist");
  host.PutEach("0-1", "topology/thread_siblings_list", std::string("0-1\n\0", 5));
  host.PutEach("2-3", "topology/thread_siblings", "00000000,0000000c");
  host.PutEach("4-5", "topology/core_cpus", "30");
  host.PutEach("6-7", "topology/core_cpus", "c0");
  host.PutEach("0-3", "topology/core_siblings_list", "0-3");
  host.PutEach("4-7", "topology/core_siblings", "f0");
  host.PutEach("4-7", "topology/physical_package_id", std::string("1\n\0", 3));
  host.PutEach("0-3", "cache/index3/shared_cpu_map", "0f");
  host.PutEach("4-7", "cache/index3/shared_cpu_map", "f0");
  host.Put("node/node1/cpumap", "f0");
  CHECK(host.Read() == expected);
}

TEST_CASE("Missing sibling lists fall back on ids, then on one socket of plain cores") {
  const Host host;
  host.RemoveEach("0-7", "topology/package_cpus_list");
  CHECK(ListsOf(host.Read().sockets) == Lists{"0-3", "4-7"});
  host.RemoveEach("0-7", "topology");
  CHECK(ListsOf(host.Read().sockets) == Lists{"0-7"});
  CHECK(host.Read().cores.size() == 8);
}

TEST_CASE("Sibling lists that disagree still give each CPU one core") {
  const Host host;
  host.PutEach("2", "topology/core_cpus_list", "0-3");
  host.PutEach("4", "topology/core_cpus_list", "");
  host.PutEach("6-7", "topology/core_cpus_list", "0");
  CHECK(ListsOf(host.Read().cores) == Lists{"0-1", "2-3", "4-5", "6", "7"});
}

TEST_CASE("A core is split where it would span nodes") {
  const Host host;
  host.PutNode(0, "0-2", 1024);
  host.PutNode(1, "3-7", 1024);
  CHECK(ListsOf(host.Read().cores) == Lists{"0-1", "2", "3", "4-5", "6-7"});
}

TEST_CASE("L3 groups are found at any index, and a socket stands in for a missing one") {
  const Host host;
  host.RemoveEach("0-7", "cache");
  CHECK(ListsOf(host.Read().l3_groups) == Lists{"0-3", "4-7"});
  host.PutEach("0-7", "cache/index2/level", "2");
  host.PutEach("0-1", "cache/index2/level", "3");
  host.PutEach("0-1", "cache/index2/shared_cpu_list", "0-1");
  host.PutEach("4-5", "cache/index2/shared_cpu_list", "4-5");
  CHECK(ListsOf(host.Read().l3_groups) == Lists{"0-1", "2-3", "4-7"});
}

TEST_CASE("Core types come fastest first") {
  const Host host;
  SECTION("Intel hybrid") {
    host.Put("/sys/devices/cpu_core/cpus", "4-7");
    host.Put("/sys/devices/cpu_atom/cpus", "0-3");
  }
  SECTION("Arm, with small differences inside a type") {
    host.PutEach("0-1", "cpu_capacity", "718");
    host.PutEach("2-3", "cpu_capacity", "731");
    host.PutEach("4-5", "cpu_capacity", "997");
    host.PutEach("6-7", "cpu_capacity", "1024");
  }
  CHECK(ListsOf(host.Read().core_types) == Lists{"4-7", "0-3"});
}

TEST_CASE("A malformed required file is named") {
  const std::string file =
      GENERATE("cpu/online", "cpu/present", "cpu/isolated", "cpu/cpu0/topology/core_cpus_list",
               "cpu/cpu4/topology/package_cpus_list", "node/node1/cpulist");
  const Host host;
  host.Put(file, "0-banana");
  CHECK_THAT(ErrorOf(ReadMachine(host.root())), Contains(file) && Contains("banana"));
}

TEST_CASE("A host root that is wrong or incomplete is refused") {
  const Host host;
  CHECK_THAT(ErrorOf(ReadMachine(host.root() / "sys")), Contains("holds sys/"));
  host.Put("cpu/online", "0-1000000");
  CHECK_THAT(ErrorOf(ReadMachine(host.root())), Contains("8-1000000, which have no folder"));
}

}  // namespace
}  // namespace dra_cpu::testing
