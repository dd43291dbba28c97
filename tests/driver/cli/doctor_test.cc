#include <sstream>

#include "driver/cli/checkup.h"
#include "driver/cli/commands.h"
#include "driver/daemon/report_server.h"
#include "tests/topology/trees.h"

namespace dra_cpu::testing {
namespace {

using CheckResult = cli::Check::Result;

cli::Findings HealthyFindings() {
  return {.report = daemon::Report{.conditions = {{"kubelet"}, {"runtime"}, {"slices"}, {"state"}},
                                   .runtime = {.connected = true}},
          .ledger_claims = 1,
          .cpusets = {{.name = "default/db/main", .wanted = {2, 3}, .real = CpuSet{2, 3}}}};
}

// One line of "name: detail" for each check with that result.
std::string ChecksWith(CheckResult result, const cli::Findings& findings) {
  std::string text;
  for (const cli::Check& check : cli::JudgeNode(findings)) {
    if (check.result == result) text += check.name + ": " + check.detail + "\n";
  }
  return text;
}

TEST_CASE("`doctor` passes a healthy node, also if a container has just ended") {
  cli::Findings findings = HealthyFindings();
  findings.cpusets.push_back({.wanted = {0}, .real = absl::NotFoundError("gone")});
  const std::vector<cli::Check> checks = cli::JudgeNode(findings);
  CHECK(checks.size() == 8);
  for (const cli::Check& check : checks) CHECK(check.result == CheckResult::kOk);
}

TEST_CASE("Each of the daemon's problems fails its own check") {
  const auto [index, name] =
      GENERATE(table<int, std::string>({{0, "kubelet"}, {1, "nri"}, {2, "slices"}, {3, "ledger"}}));
  cli::Findings findings = HealthyFindings();
  findings.report->conditions[index].problem = "broken; mend it";
  CHECK(ChecksWith(CheckResult::kFailed, findings) == name + ": broken; mend it\n");
}

TEST_CASE("`doctor` fails what is wrong, and warns of what it cannot tell") {
  cli::Findings findings = HealthyFindings();
  SECTION("drift") {
    findings.cpusets[0].real = Cpus("0-7");
    CHECK_THAT(ChecksWith(CheckResult::kFailed, findings),
               Catch::StartsWith("cpusets: default/db/main runs on CPUs 0-7 instead of 2-3; "));
    findings.report->pinning = Pinning::kOff;
    CHECK(ChecksWith(CheckResult::kSkipped, findings) ==
          "nri: pinning is off\ncpusets: pinning is off\n");
  }
  SECTION("cgroups out of sight") {
    findings.cpusets[0].real =
        GENERATE(absl::NotFoundError("no"), absl::PermissionDeniedError("no"));
    CHECK_THAT(ChecksWith(CheckResult::kWarning, findings), Catch::Contains("1 of 1 containers"));
    CHECK_THAT(ChecksWith(CheckResult::kOk, findings), !Catch::Contains("cpusets"));
  }
  SECTION("the kubelet's policy") {
    findings.cpu_manager_policy = absl::FailedPreconditionError("static");
    CHECK(ChecksWith(CheckResult::kFailed, findings) == "cpu-manager: static\n");
    findings.report->pinning = Pinning::kOff;
    CHECK(ChecksWith(CheckResult::kWarning, findings) == "cpu-manager: static\n");
    findings.cpu_manager_policy = absl::NotFoundError("no file");
    CHECK_THAT(ChecksWith(CheckResult::kWarning, findings), Catch::Contains("cpuManagerPolicy"));
  }
  SECTION("a damaged ledger") {
    findings.ledger_claims = absl::DataLossError("torn");
    CHECK_THAT(ChecksWith(CheckResult::kFailed, findings),
               Catch::StartsWith("ledger: torn; restart"));
  }
  SECTION("a stranded claim") {
    findings.report->warnings = {"CPU 3 is offline"};
    CHECK(ChecksWith(CheckResult::kWarning, findings) == "claims: CPU 3 is offline\n");
  }
}

TEST_CASE("Only a difference that lasts is drift") {
  const cli::CpusetReading right = {.id = "a", .wanted = {1}, .real = CpuSet{1}};
  const cli::CpusetReading wrong = {.id = "a", .wanted = {1}, .real = CpuSet{0, 1}};
  const cli::CpusetReading newcomer = {.id = "b", .wanted = {1}, .real = CpuSet{0}};
  int reads = 0;
  const auto repaired =
      cli::Settle({wrong}, [&] { return std::vector{++reads < 3 ? wrong : right}; });
  CHECK_FALSE(repaired.at(0).differs());
  CHECK(reads == 3);

  const auto lasting = cli::Settle({wrong}, [&] { return std::vector{wrong, newcomer}; });
  REQUIRE(lasting.size() == 1);
  CHECK(lasting[0].id == "a");
  CHECK(lasting[0].differs());
}

TEST_CASE("`doctor` compares what the daemon wants with the cgroups") {
  const Host host;
  const cli::Arguments arguments{
      .paths = {.host_root = host.root(), .kubelet_root = host.root() / "kubelet"}};
  WriteText(arguments.paths.cpu_manager_state(), R"({"policyName":"none"})");
  std::filesystem::create_directories(arguments.paths.plugin_dir());
  daemon::Report report = *HealthyFindings().report;
  report.runtime.containers = {
      {.id = "a",
       .pod = {"default", "db"},
       .name = "main",
       .cgroups_path = "/pods/a",
       .running = true,
       .wanted = {2, 3}},
      {.id = "b", .name = "stopped", .cgroups_path = "/pods/a", .wanted = {0}},
      {.id = "c", .cgroups_path = "/pods/a", .running = true, .wanted = {0}, .held_back = true}};
  const auto server =
      Must(daemon::ServeReport(arguments.paths.report_socket(), [&] { return report; }));
  std::ostringstream out;

  host.Put("/sys/fs/cgroup/pods/a/cpuset.cpus.effective", "2-3");
  Must(cli::DoctorCommand(arguments, out));
  CHECK_THAT(out.str(), Catch::Contains("as wanted in every running container (1)"));

  host.Put("/sys/fs/cgroup/pods/a/cpuset.cpus.effective", "0-7");
  CHECK(ErrorOf(cli::DoctorCommand(arguments, out)) == "1 of 8 checks failed");
  CHECK_THAT(out.str(), Catch::Contains("default/db/main runs on CPUs 0-7 instead of 2-3"));
}

TEST_CASE("With the daemon down, `doctor` checks what it can itself, and fails") {
  const Host host;
  const cli::Arguments arguments{.format = cli::Format::kJson,
                                 .paths = {.host_root = host.root(),
                                           .kubelet_root = host.root() / "kubelet",
                                           .nri_socket = host.root() / "nri.sock"}};
  WriteText(arguments.paths.cpu_manager_state(), R"({"policyName":"static"})");
  std::ostringstream out;
  CHECK(ErrorOf(cli::DoctorCommand(arguments, out)) == "4 of 8 checks failed");

  const Json document = Must(ParseJson(out.str()));
  Lists results;
  for (const Json& check : document["checks"]) {
    results.push_back(TextAt(check, "name") + " " + TextAt(check, "result"));
  }
  CHECK(document["healthy"] == false);
  CHECK(results == Lists{"daemon failed", "machine ok", "kubelet failed", "cpu-manager failed",
                         "nri failed", "slices skipped", "ledger ok", "cpusets skipped"});
  CHECK_THAT(out.str(), Catch::Contains("enable NRI") && Catch::Contains("--root-dir"));
}

}  // namespace
}  // namespace dra_cpu::testing
