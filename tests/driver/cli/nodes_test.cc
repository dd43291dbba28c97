#include "tests/driver/cli/sample_cluster.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

// Each class of the first node as "name total/free/largest".
std::string RoomText(const cluster::ClusterObjects& cluster) {
  std::string text;
  const std::vector<cluster::NodeRoom> nodes = cluster::RoomByNode(cluster);
  for (const cluster::ClassRoom& room : nodes.at(0).classes) {
    absl::StrAppendFormat(&text, "%s%s %d/%d/%d", text.empty() ? "" : ", ",
                          room.name.substr(0, room.name.find('.')), room.total, room.free,
                          room.largest);
  }
  return text;
}

TEST_CASE("Every level shows the same CPUs once") {
  cluster::ClusterObjects cluster = SampleCluster();
  const auto allocate = [&](const std::vector<Json>& results) {
    cluster.claims.push_back(SampleAllocation(results));
  };

  SECTION("budgets, admin access and other drivers take none") {
    Json admin = SampleResult("numa0", 4);
    admin["adminAccess"] = true;
    Json foreign = SampleResult("numa0", 4);
    foreign["driver"] = "gpu.example.com";
    allocate({admin, foreign, SampleResult("budget", 4)});
    CHECK(RoomText(cluster) == "machine 16/16/16, numa 16/16/4, socket 16/16/8");
  }
  SECTION("a claim counts at the other levels before it is prepared") {
    allocate({SampleResult("numa0", 3), SampleResult("socket1", 7)});
    CHECK(RoomText(cluster) == "machine 16/6/6, numa 16/6/4, socket 16/6/5");
  }
  SECTION("a movable claim can leave either NUMA node, but not both") {
    allocate({SampleResult("socket0", 4), SampleResult("socket1", 8)});
    CHECK(RoomText(cluster) == "machine 16/4/4, numa 16/4/4, socket 16/4/4");
  }
  SECTION("a fixed claim shows in the published capacities") {
    allocate({SampleResult("machine", 4)});
    for (Json& device : cluster.slices[0]["spec"]["devices"]) {
      const std::string level = TextAt(device, "attributes", "dra.cpu/level", "string");
      if (level != "machine")
        device["capacity"]["dra.cpu/cpu"]["value"] = level == "numa" ? "3" : "6";
    }
    CHECK(RoomText(cluster) == "machine 16/12/12, numa 16/12/3, socket 16/12/6");
  }
  SECTION("an overbooked node has nothing free") {
    allocate({SampleResult("machine", 16), SampleResult("numa0", 4)});
    CHECK(RoomText(cluster) == "machine 16/0/0, numa 16/0/0, socket 16/0/0");
  }
}

TEST_CASE("Sockets inside one NUMA node are each bounded by it") {
  cluster::ClusterObjects cluster = SampleCluster();
  cluster.slices = {SampleSlice("worker", {SampleDevice("socket0", "socket", 4, "0F", 0),
                                           SampleDevice("socket1", "socket", 4, "F0", 0),
                                           SampleDevice("numa0", "numa", 8, "FF", 0)})};
  cluster.claims.push_back(SampleAllocation({SampleResult("numa0", 3)}));
  CHECK(RoomText(cluster) == "numa 8/5/5, socket 8/5/4");
}

TEST_CASE("A node without the NUMA level has its CPUs free all the same") {
  cluster::ClusterObjects cluster = SampleCluster();
  std::vector<Json> devices = {SampleDevice("machine", "machine", 8, "FF"),
                               SampleDevice("socket0", "socket", 4, "0F", 0),
                               SampleDevice("socket1", "socket", 4, "F0", 1)};
  cluster.claims.push_back(SampleAllocation({SampleResult("machine", 3)}));
  cluster.slices = {SampleSlice("worker", devices)};
  CHECK(RoomText(cluster) == "machine 8/5/5, socket 8/5/4");
  cluster.slices = {SampleSlice("worker", {devices[0]})};
  CHECK(RoomText(cluster) == "machine 8/5/5");
}

TEST_CASE("A class has the level that its name ends in, and dra.cpu that of the node's groupBy") {
  cluster::ClusterObjects cluster = SampleCluster();
  cluster.classes.clear();
  for (const char* name : {"dra.cpu", "fast.socket.dra.cpu", "mynuma.dra.cpu"}) {
    cluster.classes.emplace_back()["metadata"]["name"] = name;
  }
  CHECK(RoomText(cluster) == "dra 16/16/4, fast 16/16/8");
  for (Json& device : cluster.slices[0]["spec"]["devices"]) {
    device["attributes"]["dra.cpu/defaultLevel"]["string"] = "socket";
  }
  CHECK(RoomText(cluster) == "dra 16/16/8, fast 16/16/8");
}

TEST_CASE("Only a pool's highest generation counts") {
  cluster::ClusterObjects cluster = SampleCluster();
  Json newer = SampleSlice("worker", {SampleDevice("numa9", "numa", 2, "3")}, 2);
  newer["spec"]["pool"]["resourceSliceCount"] = 2;
  cluster.slices.insert(GENERATE(true, false) ? cluster.slices.begin() : cluster.slices.end(),
                        newer);
  CHECK(RoomText(cluster) == "numa 2/2/2");
  CHECK_FALSE(cluster::RoomByNode(cluster).at(0).complete);
}

TEST_CASE("dra-driver-cpu's devices belong to class dra.cpu alone") {
  cluster::ClusterObjects cluster = SampleCluster();
  cluster.classes.emplace_back()["metadata"]["name"] = "dra.cpu";
  std::vector<Json> devices = {SampleDevice("a", "", 6, ""), SampleDevice("b", "", 8, "")};
  for (Json& device : devices) device.erase("attributes");
  cluster.slices = {SampleSlice("worker", devices)};
  cluster.claims.push_back(SampleAllocation({SampleResult("b", 3)}));
  CHECK(RoomText(cluster) == "dra 14/11/6");
}

}  // namespace
}  // namespace dra_cpu::testing
