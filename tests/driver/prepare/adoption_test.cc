#include "absl/strings/str_format.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

// What dra-driver-cpu leaves in the CDI folder, with the cpulist of each claim.
void WriteOldSpec(const TestNode& node, const std::string& file,
                  const std::map<std::string, std::string>& cpus_by_claim) {
  Json spec = {{"cdiVersion", "0.8.0"}, {"kind", "dra.k8s.io/cpu"}};
  for (const auto& [claim, cpus] : cpus_by_claim) {
    const std::string uid = ClaimRef(claim).uid;
    spec["devices"].push_back(
        {{"name", "claim-" + uid},
         {"containerEdits", {{"env", {absl::StrFormat("DRA_CPUSET_%s=%s", uid, cpus)}}}}});
  }
  WriteText(node.paths().cdi_dir / file, Dump(spec));
}

FakeContainer OldContainer(const std::string& id, const std::string& pod_of) {
  const model::ObjectRef pod = PodRef(pod_of);
  return {.id = id, .pod = {pod.name_space, pod.name, pod.uid}, .env = {"DRA_CPUSET_uid-old=0-1"}};
}

SCENARIO("dra-driver-cpu's live grants are taken over") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  const std::string file = GENERATE("dra.cpu.json", "dra.k8s.io-cpu_claim-uid-old.json");
  WriteOldSpec(node, file, {{"old", "0-1"}, {"deleted", "8"}});
  node.Allocate(AllocatedClaim("old", {{"cpudevnuma000", 2}}));
  node.StartContainer(OldContainer("old", "old"), {"old"});
  node.StartContainer(OldContainer("impostor", "other"));
  Must(node.Start());

  node.ExpectRulesHold();
  CHECK(node.runtime.CpusOf("old") == Cpus("0-1"));
  CHECK(node.runtime.CpusOf("impostor") == Cpus("2-15"));
  CHECK(node.CdiEnv("dra.k8s.io/cpu=claim-uid-deleted").empty());

  WHEN("the node reboots") {
    node.Stop();
    node.RemoveContainer("old");
    remove_all(node.paths().cdi_dir);
    Must(node.Start());
    THEN("the CDI id that the kubelet remembers still pins the container") {
      CHECK(Must(node.Prepare("old")).at(0).cdi_id == "dra.k8s.io/cpu=claim-uid-old");
      node.StartHolder("old");
      CHECK(node.runtime.CpusOf("old") == Cpus("0-1"));
    }
  }
  WHEN("its pod ends") {
    node.Finish("old");
    THEN("nothing of it is left") {
      node.ExpectRulesHold();
      CHECK(is_empty(node.paths().cdi_dir));
    }
  }
}

TEST_CASE("An adopted claim never moves, and its CPUs are dealt out to its devices") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  WriteOldSpec(node, "dra.cpu.json", {{"wide", "4-7,12"}, {"per-cpu", "9-10"}});
  node.Allocate(AllocatedClaim("wide", {{"cpudevsocket000", 4, "a"}, {"cpudevnuma003", 1, "b"}}));
  node.Allocate(AllocatedClaim("per-cpu", {{"cpudev009", nullptr}, {"cpudev010", nullptr}}));
  Must(node.Start());

  node.ExpectRulesHold();
  CHECK(node.CpusOfClaim("per-cpu") == Cpus("9-10"));
  CHECK(node.Capacity("cpudevnuma001") == "0");
  CHECK(node.Capacity("cpudevnuma003") == "4");
  CHECK(node.Capacity("cpudevnuma002") == "2");
  CHECK(node.Capacity("cpudevmachine") == "8");  // 16, less the floor and the 7 that are held.
}

SCENARIO("dra-driver-cpu's metadata files and their specs last as long as their claim") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  const auto file = [&](const std::string& claim, const std::string& request) {
    return node.paths().metadata_dir() / ("default_" + claim) / request / "metadata.json";
  };
  const auto spec = [&](const std::string& claim, const std::string& request) {
    return node.paths().cdi_dir / ("dra.cpu_metadata_uid-" + claim + "_" + request + ".json");
  };
  WriteOldSpec(node, "dra.cpu.json", {{"old", "0-1"}, {"deleted", "8"}});
  for (const char* claim : {"old", "deleted"}) {
    WriteText(file(claim, "a"), "its file");
    WriteText(spec(claim, "a"), "its spec");
  }
  node.Allocate(AllocatedClaim("old", {{"cpudev000", nullptr, "a"}, {"cpudev001", nullptr, "b"}}));
  Must(node.Start());
  Must(node.Start());

  node.ExpectRulesHold();
  CHECK(ReadText(file("old", "a")) == "its file");
  CHECK(ReadText(spec("old", "a")) == "its spec");
  CHECK_FALSE(exists(file("deleted", "a")));
  CHECK_FALSE(exists(spec("deleted", "a")));

  WHEN("they are lost") {
    node.Stop();
    remove_all(node.paths().cdi_dir);
    remove_all(node.paths().metadata_dir());
    Must(node.Start());
    THEN("each request's CDI id mounts a file of one object again") {
      for (const std::string request : {"a", "b"}) {
        const cdi::Spec restored = Must(cdi::Decode(ReadText(spec("old", request))));
        CHECK(cdi::DeviceId(restored.kind, restored.devices.at(0).name) ==
              "dra.cpu/metadata=uid-old_" + request);
        CHECK(restored.devices.at(0).mounts.at(0).host_path == file("old", request));
        CHECK(Must(ParseJson(ReadText(file("old", request))))["requests"][0]["name"] == request);
      }
    }
  }
  WHEN("the claim is unprepared") {
    Must(node.Unprepare("old"));
    THEN("they go") {
      CHECK(is_empty(node.paths().cdi_dir));
      CHECK(is_empty(node.paths().metadata_dir()));
    }
  }
}

TEST_CASE("Adopted CPUs outside their allocated device are held, but not as a share of any") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  WriteOldSpec(node, "dra.cpu.json", {{"astray", "4,8-9"}});
  node.Allocate(AllocatedClaim("astray", {{"cpudevnuma001", 2, "a"}, {"cpudevnuma002", 1, "b"}}));
  Must(node.Start());

  node.ExpectRulesHold();
  const model::Grant astray = node.StoredLedger().at("uid-astray")->grants.at(2);
  CHECK(astray.request == "a");
  CHECK(astray.holding.cpus == Cpus("9"));
  CHECK(astray.share_id.empty());
  CHECK(node.Capacity("cpudevmachine") == "12");
}

TEST_CASE("The old spec stays until its successor is written") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  WriteOldSpec(node, "dra.cpu.json", {{"old", "0-1"}});
  node.Allocate(AllocatedClaim("old", {{"cpudevnuma000", 2}}));
  node.disk.Arm(FaultyDisk::Fault::kFull, 4);  // After the ledger is created and committed.
  CHECK_THAT(ErrorOf(node.Start()), Catch::Contains(node.paths().cdi_dir));
  CHECK_FALSE(node.CdiEnv("dra.k8s.io/cpu=claim-uid-old").empty());

  node.disk.Heal();
  Must(node.Start());
  node.ExpectRulesHold();
}

TEST_CASE("Nothing is adopted or removed while the claims cannot be checked") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  WriteOldSpec(node, "dra.cpu.json", {{"old", "0-1"}});
  node.api.FailAll(absl::UnavailableError("down"));
  CHECK(absl::IsUnavailable(node.Start()));
  CHECK(exists(node.paths().cdi_dir / "dra.cpu.json"));
}

}  // namespace
}  // namespace dra_cpu::testing
