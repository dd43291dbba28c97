#include <regex>

#include "tests/cluster/harness/cluster.h"
#include "tests/cluster/harness/fetched.h"
#include "tests/cluster/native/plugin.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

void CheckClaimShows(const Cluster& cluster, const std::string& pod, const CpuSet& held) {
  Json claim;
  Await("status.devices", [&] {
    claim = cluster.ClaimOf(pod);
    return claim.contains("/status/devices/0/data/containers"_json_pointer);
  });
  const auto env = cluster.EnvOf(pod);
  REQUIRE(At(claim, "status", "devices").size() == 1);
  CHECK(
      At(At(claim, "status", "devices").front(), "data") ==
      Json{
          {"cpus", held.ToString()},
          {"mask", env.at("DRA_CPU_MASK")},
          {"numaNodes", env.at("DRA_NUMA_NODES")},
          {"containers",
           Json::array(
               {{{"pod", pod}, {"name", "app"}, {"mixed", false}, {"cpuset", held.ToString()}}})}});

  const std::string metadata_file =
      "/var/run/kubernetes.io/dra-device-attributes/resourceclaimtemplates/cpus/cpus/"
      "dra.cpu-metadata.json";
  const Json metadata = JsonOf(cluster.Kubectl({"exec", pod, "--", "head", "-n1", metadata_file}));
  CHECK(At(metadata, "metadata", "uid") == At(claim, "metadata", "uid"));
  CHECK(metadata.at("/requests/0/devices/0/attributes/dra.cpu~1cpuset/string"_json_pointer) ==
        held.ToString());
}

void CheckMetrics(const Driver& driver) {
  const std::string promtool = Fetched("promtool");
  const std::string metrics = driver.Fetch("/metrics").Checked();
  CHECK_NOTHROW(Run({promtool, "check", "metrics"}, {.input = metrics}).Checked());
  CHECK_THAT(metrics, Contains("\ndra_cpu_allocated_cpus 1\n") &&
                          Contains("\ndra_cpu_resource_claims_active 1\n") &&
                          Contains("\ndra_cpu_nri_connected 1\n"));

  const std::filesystem::path alerts = SourcePath("manifests/chart/alerts.yaml");
  CHECK_THAT(Run({promtool, "check", "rules", alerts}).Checked(), Contains("SUCCESS"));
  const std::string rules = testing::ReadText(alerts);
  const std::regex series("dra_cpu_\\w+");
  for (std::sregex_iterator used(rules.begin(), rules.end(), series), end; used != end; ++used) {
    CHECK_THAT(metrics, Contains("\n" + used->str() + " ") || Contains("\n" + used->str() + "{"));
  }
}

TEST_CASE("A grant shows in its claim, its container, status, metrics and doctor") {
  Cluster cluster;
  const Driver& driver = cluster.driver();
  cluster.Start({Pod{.name = "plain"}, PodWith("pinned", {})});
  const CpuSet all = cluster.Online();
  const CpuSet held = cluster.CpusOf("pinned");
  CheckClaimShows(cluster, "pinned", held);
  CheckMetrics(driver);

  const Json status = JsonOf(driver.Command({"status", "-o", "json"}).Checked());
  CHECK(TextAt(status, "pool") == (all - held).ToString());
  CHECK(TextAt(status.at("claims").at(0), "cpus") == held.ToString());
  CHECK_THAT(driver.Command({"status"}).Checked(), Contains("claimed (1)") && Contains(" pinned "));
  CHECK_THAT(driver.Command({"doctor"}).Checked(), Contains("as wanted in every running"));

  INFO("from a workstation");
  const Rig& rig = cluster.rig();
  CHECK_THAT(TryPlugin(rig, {"status", "--node", kNodeName}).Checked(),
             Contains("claimed (1)") && Contains(" pinned "));
  const Json claim = JsonOf(TryPlugin(rig, {"top", "-o", "json"}).Checked()).at("claims").at(0);
  CHECK(TextAt(claim, "node") == kNodeName);
  CHECK(TextAt(claim, "cpus") == held.ToString());
  for (const char* key : {"used", "foreign", "idle"}) CHECK(At(claim, key).is_number());
  cluster.Delete({"pinned"});  // On a busy machine, its CPU would count as disturbed.
  std::string checkup;
  Await("a healthy fleet", [&] {
    checkup = TryPlugin(rig, {"doctor"}).Checked();
    return checkup.find("warning") == std::string::npos;
  });
  CHECK_THAT(checkup, Contains("1 of 1 pass every check") && !Contains("skipped"));
  CHECK(std::ranges::count(checkup, '\n') <= 8);
}

}  // namespace
}  // namespace dra_cpu::e2e
