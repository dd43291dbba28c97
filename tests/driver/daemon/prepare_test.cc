#include <array>
#include <future>
#include <thread>

#include "driver/prepare/allocation.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("Prepare gives one CDI device for each request, and the same again") {
  TestNode node;
  Json claim = AllocatedClaim("a", {{"budgetmachine", 3, "dra-cpu-budget-machine-0"},
                                    {"cpudevnuma001", 2, "pair"},
                                    {"cpudevnuma002", 4, "pair"},
                                    {"gpu-0", nullptr, "gpu", "gpu.example.com"},
                                    {"cpudevnuma001", "2000m", "either/first"},
                                    {"cpudevmachine", 15, "monitor"}});
  claim["status"]["allocation"]["devices"]["results"][5]["adminAccess"] = true;
  node.Allocate(claim);

  const std::vector<PreparedDevice> devices = Must(node.Prepare("a"));
  CHECK(devices == std::vector<PreparedDevice>{
                       {"pair", "cpudevnuma001", "dra.cpu/cpus=uid-a_pair", "share-1"},
                       {"pair", "cpudevnuma002", "dra.cpu/cpus=uid-a_pair", "share-2"},
                       {"either", "cpudevnuma001", "dra.cpu/cpus=uid-a_either", "share-4"}});
  CHECK(node.CpusOfClaim("a") == Cpus("4-11"));
  const auto pair = node.CdiEnv("dra.cpu/cpus=uid-a_pair");
  const auto either = node.CdiEnv("dra.cpu/cpus=uid-a_either");
  CHECK(Cpus(pair.at("DRA_CPUSET")) == Cpus("4-11") - Cpus(either.at("DRA_CPUSET_uid-a")));
  CHECK(pair.at("DRA_NUMA_NODES") == "1-2");
  CHECK(pair.at("DRA_NUMA_ELIGIBLE_NODES") == "0-3");

  remove_all(node.paths().cdi_dir);
  CHECK(Must(node.Prepare("a")) == devices);
  CHECK(node.CdiEnv("dra.cpu/cpus=uid-a_pair") == pair);
  node.ExpectRulesHold();
}

TEST_CASE("One bad claim fails alone, says why, and leaks nothing") {
  TestNode node;
  node.Launch("holder", {{"cpudevnuma001", 3}});
  constexpr char kFinal[] = "waiting will not help";
  const auto [results, config, cause, advice] =
      GENERATE_COPY(table<std::vector<Result>, Json, std::string, std::string>({
          {{{"cpudevnuma009"}}, {}, "NUMA node 9", kFinal},
          {{{"cpudev007"}}, {}, "unknown device \"cpudev007\"", kFinal},
          {{{.cpus = nullptr}}, {}, "DRAConsumableCapacity", kFinal},
          {{{.cpus = "1500m"}}, {}, "whole number", kFinal},
          {{{.cpus = 0}}, {}, "whole number", kFinal},
          {{{.cpus = "lots"}}, {}, "lots", kFinal},
          {{{.cpus = 16}}, {}, "15", kFinal},
          {{{"budgetmachine"}}, {}, "only budget devices", kFinal},
          {{{.request = "../up"}}, {}, "request name", kFinal},
          {{{.cpus = 3}}, {{"cores", "whole"}}, "whole cores", kFinal},
          {{{}, {.request = "more"}}, {{"cpuset", "9"}}, "shares CPUs 9", kFinal},
          {{{}}, {{"x" + std::string(78, 'y') + "é", 1}}, "unknown parameter", kFinal},
          {{{"cpudevnuma002", 1, "fits"}, {"cpudevnuma001", 2}},
           {},
           "claim default/holder of pod holder-pod holds 4-6",
           "waiting can help"},
      }));
  node.Allocate(AllocatedClaim("bad", results, config));
  node.Allocate(AllocatedClaim("good", {{"cpudevnuma003"}}));

  const auto outcome = node.kubelet().Prepare({ClaimRef("bad"), ClaimRef("good")});
  CHECK_THAT(ErrorOf(outcome.at("uid-bad")), Catch::StartsWith("claim default/bad: ") &&
                                                 Catch::Contains(cause) && Catch::Contains(advice));
  CHECK(outcome.at("uid-good").ok());
  CHECK(node.StoredLedger().size() == 2);
  Must(node.Unprepare("bad"));
  node.ExpectRulesHold();
}

TEST_CASE("A claim that is not the one the kubelet means is refused") {
  TestNode node;
  Json claim = AllocatedClaim("a", {{}});
  std::string cause;
  SECTION("deleted") {
    claim["metadata"]["name"] = "b";
    cause = "has been deleted";
  }
  SECTION("recreated") {
    claim["metadata"]["uid"] = "other";
    cause = "replaced by another claim";
  }
  SECTION("not allocated") {
    claim.erase("status");
    cause = "not allocated";
  }
  SECTION("for another node") {
    claim["status"]["allocation"]["devices"]["results"][0]["pool"] = "node-2";
    cause = "pool \"node-2\"";
  }
  node.Allocate(claim);
  CHECK_THAT(ErrorOf(node.Prepare("a")), Catch::Contains(cause));
}

TEST_CASE("Names that could escape a path reach neither the disk nor the API server") {
  TestNode node;
  const std::string name =
      GENERATE(as<std::string>(), "../../x", "a/b", "", "a\nb", "a=b", std::string(300, 'a'));
  const model::ObjectRef claim =
      GENERATE_COPY(model::ObjectRef{"default", "a", name},
                    model::ObjectRef{"default", name, "uid"}, model::ObjectRef{name, "a", "uid"});
  CHECK_THAT(ErrorOf(node.kubelet().Prepare({claim}).at(claim.uid)),
             Catch::Contains("is not valid"));
  CHECK(node.kubelet().Unprepare(claim).ok());
  CHECK(node.api.Count("GET /apis/resource.k8s.io/v1/namespaces") == 0);
}

TEST_CASE("A claim that was allocated anew after a missed Unprepare gets its new CPUs") {
  TestNode node;
  node.Launch("a", {{"cpudevnuma001", 4, "old"}});
  node.RemoveContainer("a");
  CHECK(node.Launch("a", {{"cpudevnuma002", 4, "new"}}) == Cpus("8-11"));
  node.ExpectRulesHold();
}

TEST_CASE("Concurrent Prepares never share a CPU") {
  TestNode node;
  std::vector<std::future<bool>> calls;
  for (int i = 0; i < 20; ++i) {
    const std::string name = "c" + std::to_string(i);
    node.Allocate(AllocatedClaim(name, {{}}));
    calls.push_back(std::async(std::launch::async, [&node, name] {
      return node.kubelet().Prepare({ClaimRef(name)}).begin()->second.ok();
    }));
  }
  CHECK(std::ranges::count(calls, true, &std::future<bool>::get) == 15);
  node.ExpectRulesHold();
}

// Without gRPC in between, so that TSan sees every lock.
TEST_CASE("Claims come and go on several threads, beside containers, scrapes and hotplug") {
  TestNode node;
  const auto churn = [&node](const std::string& name, const std::string& device) {
    prepare::Handler& handler = node.daemon().handler();
    node.Allocate(AllocatedClaim(name, {{device, 3}}));
    bool all_ok = true;
    for (int i = 0; i < 40; ++i) {
      all_ok &= handler.Prepare(ClaimRef(name), {node.clock.Now()}).ok();
      std::this_thread::sleep_for(std::chrono::milliseconds(i % 8 == 0 ? 120 : 1));
      all_ok &= handler.Unprepare(ClaimRef(name), {node.clock.Now()}).ok();
    }
    return all_ok;
  };
  std::array churners = {std::async(std::launch::async, churn, "a", "cpudevnuma002"),
                         std::async(std::launch::async, churn, "b", "cpudevsocket001"),
                         std::async(std::launch::async, churn, "c", "cpudevmachine")};
  for (int i = 0; i < 20; ++i) {
    node.StartContainer({.id = "plain-" + std::to_string(i)});
    node.SetOffline(i % 2 == 0 ? CpuSet{7} : CpuSet());
    CHECK_THAT(node.Scrape(), Catch::Contains("dra_cpu_ready"));
    CHECK(node.daemon().Describe().floor == CpuSet{0});
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }
  for (std::future<bool>& churner : churners) CHECK(churner.get());
  node.ExpectRulesHold();
}

TEST_CASE("An unwritable CDI folder fails the claim, and moves nobody") {
  TestNode node;
  const CpuSet held = node.Launch("wide", {{"cpudevsocket001", 4}});
  rename(node.paths().cdi_dir, node.dir / "aside");
  WriteText(node.paths().cdi_dir, "not a folder");
  node.Allocate(AllocatedClaim("a", {{"cpudevnuma003", 4}}));
  CHECK_THAT(ErrorOf(node.Prepare("a")),
             Catch::Contains(node.paths().cdi_dir) && Catch::Contains("waiting can help"));
  CHECK(node.CpusOfClaim("wide") == held);
  remove(node.paths().cdi_dir);
  node.ExpectRulesHold();
}

}  // namespace
}  // namespace dra_cpu::testing
