// The shared CPUs of mixed containers with a limit.
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

// The pod `name`, whose container of that name has these claims.
void PutMixedPod(TestNode& node, const std::string& name, const std::string& cpus,
                 const std::vector<std::string>& claims, const std::string& limit = "") {
  Json pod = GuaranteedPod(name, {{name, cpus}});
  Json& resources = pod["spec"]["containers"][0]["resources"];
  if (!limit.empty()) resources["limits"]["cpu"] = limit;
  for (const std::string& claim : claims) {
    resources["claims"].push_back({{"name", claim}});
    pod["spec"]["resourceClaims"].push_back({{"name", claim}, {"resourceClaimName", claim}});
  }
  node.PutPod(pod);
  REQUIRE(Eventually([&] { return node.KnowsPod(PodRef(name)); }));
}

CpuSet SharedPartOf(const TestNode& node, const std::string& claim) {
  return node.StoredLedger().at(ClaimRef(claim).uid)->grants.at(0).shared_part.cpus;
}

CpuSet PrepareMixed(TestNode& node, const std::string& name, const char* device, int claimed,
                    const std::string& cpus, const std::string& limit = "") {
  PutMixedPod(node, name, cpus, {name}, limit);
  node.Allocate(AllocatedClaim(name, {{device, claimed}}));
  Must(node.Prepare(name));
  return SharedPartOf(node, name);
}

TEST_CASE(
    "Shared parts are local, are packed until they fill a CPU, and are floor until Unprepare") {
  TestNode node({.sockets = 2, .cores_per_l3 = 8});
  const CpuSet first = PrepareMixed(node, "a", "cpudevnuma001", 1, "1500m");
  REQUIRE(first.size() == 1);
  CHECK(Cpus("8-15").Contains(first));
  CHECK(PrepareMixed(node, "b", "cpudevnuma001", 1, "1500m") == first);
  const CpuSet third = PrepareMixed(node, "c", "cpudevnuma001", 1, "2100m");
  CHECK(third.size() == 2);
  CHECK((Cpus("8-15") - first).Contains(third));
  CHECK(PrepareMixed(node, "d", "cpudevnuma000", 1, "1500m") == Cpus("0"));
  CHECK(Eventually([&] { return node.Capacity("cpudevnuma001") == "5"; }));

  Must(node.Start());
  node.Allocate(AllocatedClaim("rest", {{"cpudevnuma001", 3}}));
  CHECK_FALSE(node.Prepare("rest").ok());
  node.DeleteClaim("rest");
  CHECK(node.StoredLedger().at("uid-a")->newer_entry.empty());
  for (const char* claim : {"a", "c"}) node.Finish(claim);
  CHECK(Eventually([&] { return node.Capacity("cpudevnuma001") == "7"; }));
  node.Finish("b");
  CHECK(Eventually([&] { return node.Capacity("cpudevnuma001") == "8"; }));
  node.ExpectRulesHold();
}

TEST_CASE("A shared part goes elsewhere if its NUMA node is full, or promised to a pending claim") {
  TestNode node;
  CHECK(PrepareMixed(node, "full", "cpudevnuma001", 4, "4500m") == Cpus("0"));
  PutMixedPod(node, "pending", "2", {"pending"});
  node.Allocate(AllocatedClaim("pending", {{"cpudevnuma002", 2}}));
  CHECK(PrepareMixed(node, "first", "cpudevnuma002", 2, "2500m") == Cpus("0"));
  CHECK(node.Prepare("pending").ok());
}

TEST_CASE("Only what a mixed container requests is set aside") {
  const auto [request, limit, count] = GENERATE(table<std::string, std::string, int>(
      {{"2", "2", 0}, {"2", "8", 0}, {"2500m", "8", 1}, {"4", "4", 2}}));
  TestNode node;
  CHECK(PrepareMixed(node, "a", "cpudevnuma001", 2, request, limit).size() == count);
}

TEST_CASE("A container with two claims has one shared part, for what is beyond both") {
  const auto [request, count] = GENERATE(table<std::string, int>({{"4", 0}, {"4500m", 1}}));
  TestNode node;
  PutMixedPod(node, "a", request, {"a", "b"});
  Json second = AllocatedClaim("b", {{"cpudevnuma002", 2}});
  second["status"]["reservedFor"] = AllocatedClaim("a", {})["status"]["reservedFor"];
  node.Allocate(AllocatedClaim("a", {{"cpudevnuma001", 2}}));
  node.Allocate(second);
  Must(node.Prepare("b"));
  Must(node.Prepare("a"));
  CHECK(SharedPartOf(node, "a").size() == count);
  CHECK(SharedPartOf(node, "b").empty());
}

TEST_CASE("`workerThreads` and `lend` are checked, and outlast a restart") {
  TestNode node(kTwoSockets, {.tuning = {.threads = true}});
  const auto refusal = [&](const char* config) {
    node.Allocate(AllocatedClaim("bad", {{}}, Json::parse(config)));
    return ErrorOf(node.Prepare("bad"));
  };
  CHECK_THAT(refusal(R"({"workerThreads": [7]})"), Catch::Contains("names or patterns"));
  CHECK_THAT(refusal(R"({"workerThreads": "a-very-long-thread-name"})"),
             Catch::Contains("write \"a-very-long-thr\""));
  CHECK_THAT(refusal(R"({"lend": true, "quiet": true})"), Catch::Contains("remove one"));

  node.Launch("good", {{}}, Json::parse(R"({"workerThreads": [" IO-* ", ""], "lend": "True"})"));
  const model::Claim stored = *node.StoredLedger().at("uid-good");
  CHECK(stored.grants[0].options.worker_threads == std::vector<std::string>{"IO-*"});
  CHECK(stored.grants[0].options.lend);
  CHECK(stored.newer_entry.empty());

  node.settings.config.tuning.threads = false;
  Must(node.Start());
  CHECK_THAT(refusal(R"({"workerThreads": "io"})"), Catch::Contains("tuning.threads=true"));
}

}  // namespace
}  // namespace dra_cpu::testing
