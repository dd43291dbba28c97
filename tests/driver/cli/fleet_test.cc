// The plugin against a stand-in for kubectl, for fleets and faults that a rig does not have.
#include <cstdlib>
#include <regex>
#include <sstream>

#include "driver/cli/app.h"
#include "tests/driver/cli/sample_cluster.h"
#include "tests/support/checks.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;

constexpr char kStandInKubectl[] = R"sh(#!/bin/sh
cd "$(dirname "$0")"
case $* in
  config*) echo '{}' ;;
  *pods?labelSelector*) cat pods ;;
  *nodes?labelSelector=pool*) echo '{"items": [{"metadata": {"name": "node-1"}}]}' ;;
  *deviceclasses*) cat classes ;;
  *resourceslices*) cat slices ;;
  *nodes/*) echo 'Error from server (NotFound): no' >&2; exit 1 ;;
  get*) echo '{"items": []}' ;;
  exec*) . "./${4#pod/}" ;;
esac
)sh";

class StandInFleet {
 public:
  StandInFleet() : path_(std::getenv("PATH")) {
    std::filesystem::permissions(WriteText(dir / "kubectl", kStandInKubectl),
                                 std::filesystem::perms::owner_all);
    setenv("PATH", (dir.path().string() + ":" + path_).c_str(), 1);
  }
  ~StandInFleet() { setenv("PATH", path_.c_str(), 1); }
  StandInFleet(const StandInFleet&) = delete;
  StandInFleet& operator=(const StandInFleet&) = delete;

  // `script` stands for the command in the pod of the next node.
  Json& AddNode(const std::string& script) {
    const std::string name = "node-" + std::to_string(pods.size());
    WriteText(dir / name, script);
    Json& pod = pods.emplace_back(R"({
      "spec": {"containers": [{"name": "c", "command": ["dra-cpu", "run"]}]},
      "status": {"containerStatuses": [{"name": "c", "state": {"running": {}}}]}})"_json);
    pod["metadata"]["name"] = pod["spec"]["nodeName"] = name;
    return pod;
  }

  // What it prints, with runs of spaces as one.
  std::string Run(std::vector<const char*> words) {
    WriteText(dir / "pods", Dump({{"items", pods}}));
    WriteText(dir / "classes", Dump({{"items", cluster.classes}}));
    WriteText(dir / "slices", Dump({{"items", cluster.slices}}));
    words.insert(words.begin(), "kubectl-dra_cpu");
    std::ostringstream out;
    status = cli::Main(static_cast<int>(words.size()), words.data(), out, err);
    return std::regex_replace(out.str(), std::regex(" +"), " ");
  }

  const TempDir dir;
  std::vector<Json> pods;
  cluster::ClusterObjects cluster = SampleCluster();
  std::ostringstream err;
  int status = 0;

 private:
  std::string path_;
};

constexpr char kStatusScript[] = R"(echo '{"daemonRunning": true, "claims": [{}], "claimed": "2-3",
  "pool": "0-1,4-7", "floor": "0"}')";

TEST_CASE_METHOD(StandInFleet, "Nodes are asked at the same time, and each gets a row") {
  AddNode(std::string("until [ -e met ]; do sleep 0.05; done; ") + kStatusScript);
  AddNode(std::string("touch met; ") + kStatusScript);
  AddNode("echo 'error: unable to upgrade connection' >&2; exit 1");
  AddNode("echo 'Run with --help' >&2; exit 2");
  AddNode("echo '{\"claims'");
  AddNode("").erase("status");
  CHECK(Run({"status"}) ==
        "NODE CLAIMS CLAIMED POOL FLOOR RESERVED\n"
        "node-0 1 2 6 1 0\n"
        "node-1 1 2 6 1 0\n"
        "node-2 - - - - - (no answer: error: unable to upgrade connection)\n"
        "node-3 - - - - - (no answer: its daemon is too old for this command; upgrade the chart)\n"
        "node-4 - - - - - (no answer: its answer broke off, or is not JSON)\n"
        "node-5 - - - - - (no answer: pod node-5 is not running: it has not started; check that "
        "the node is ready)\n");
  CHECK(status == 1);
  CHECK_THAT(err.str(), Contains("4 of 6 nodes did not answer"));

  const Json chosen = Must(ParseJson(Run({"status", "-l", "pool=a", "-o", "json"})));
  CHECK(status == 0);
  REQUIRE(At(chosen, "nodes").size() == 1);
  CHECK(TextAt(chosen["nodes"][0], "node") == "node-1");
  Run({"status", "--node", "absent"});
  CHECK_THAT(err.str(), Contains("there is no node \"absent\""));
}

TEST_CASE_METHOD(StandInFleet, "A node that hangs shows progress, and then times out") {
  AddNode("exec sleep 600");
  CHECK_THAT(Run({"top", "--timeout=5", "--interval=100ms"}),
             Contains("\nnode-0 - - - - - - - - (no answer: nothing came within 6 s"));
  CHECK(status == 1);
  CHECK_THAT(err.str(), Contains("0 of 1 done"));
}

TEST_CASE_METHOD(StandInFleet, "In a rollout, the daemon that has the node is asked") {
  AddNode("echo new")["metadata"]["creationTimestamp"] = "2026-01-02T00:00:00Z";
  Json& old = AddNode("printf 'old\\033\\n'");
  old["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z";
  old["spec"]["nodeName"] = "node-0";
  CHECK(Run({"status", "--node=node-0"}) == "old?\n");
}

TEST_CASE_METHOD(StandInFleet, "top lists the claims of all nodes, and invents no figure") {
  AddNode(R"(echo '{"claims": [{"namespace": "a", "name": "db", "pods": ["db-0"], "count": 4,
    "used": 1.5, "foreign": 0, "idle": 2.5, "wait": 0.25, "remoteMemory": 2097152, "lend": true}]}')");
  AddNode(R"(echo '{"claims": [{"namespace": "b", "name": "web", "count": 1, "used": 1}]}')");
  CHECK(Run({"top"}) ==
        "NODE CLAIM PODS CPUS USED FOREIGN IDLE WAIT REMOTE-MEMORY\n"
        "node-0 a/db db-0 4 1.50 0.00 2.50 0.25 2Mi (lends)\n"
        "node-1 b/web - 1 1.00 - - - -\n"
        " (total) - 5 2.50 - - - -\n");
  CHECK(Must(ParseJson(Run({"top", "-n", "b", "-o", "json"})))["claims"] ==
        R"([{"node": "node-1", "namespace": "b", "name": "web", "count": 1, "used": 1}])"_json);
}

TEST_CASE_METHOD(StandInFleet, "doctor gives what many nodes share one row") {
  for (int i = 0; i < 20; ++i) AddNode(R"(echo '{"checks": [{"name": "nri", "result": "ok"}]}')");
  for (int i = 0; i < 6; ++i)
    AddNode(R"(echo '{"checks": [{"name": "nri", "result": "failed", "detail": "off"}]}'; exit 1)");
  AddNode("echo 'Error from server: no route' >&2; exit 1");
  CHECK_THAT(Run({"doctor"}),
             Contains("nodes warning 20 of 27 pass every check\n") &&
                 Contains("nri FAILED node-20, node-21, node-22 and 3 more: off\n") &&
                 Contains("nodes FAILED node-26: no answer: Error from server: no route\n") &&
                 !Contains("node-1"));
  CHECK(At(Must(ParseJson(Run({"doctor", "-o", "json"}))), "nodes").size() == 27);
}

TEST_CASE_METHOD(StandInFleet,
                 "nodes has one row for a node, and shows its device memory by NUMA node") {
  Json& attributes = cluster.slices[0]["spec"]["devices"][0]["attributes"];
  attributes["dra.cpu/deviceMemoryNUMANodes"]["string"] = "4,12";
  attributes["dra.cpu/deviceMemoryBytes"]["int"] = int64_t{368} << 30;
  CHECK_THAT(Run({"nodes"}),
             Catch::EndsWith("\nworker 16 16 4 8 16 (no daemon pod)\n(total) 16 16 4 8 16\n"));
  CHECK_THAT(Run({"nodes", "--by=class"}), Contains("\nworker socket.dra.cpu 16 16 8 "));
  CHECK_THAT(Run({"nodes", "--by=numa"}),
             Contains("\nworker 4,12 - - - 368.0Gi - - (device memory)\n"));
}

TEST_CASE_METHOD(StandInFleet, "A senseless choice of nodes or time is misuse") {
  Run(GENERATE(values<std::vector<const char*>>({{"doctor", "--node=a", "-l", "b"},
                                                 {"status", "--node", ""},
                                                 {"status", "--parallel=0"},
                                                 {"top", "--interval=0"},
                                                 {"top", "--timeout=soon"}})));
  CHECK(status == 2);
}

}  // namespace
}  // namespace dra_cpu::testing
