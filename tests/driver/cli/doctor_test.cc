#include <sstream>

#include "driver/cli/commands.h"
#include "driver/cli/node/checkup.h"
#include "tests/topology/trees.h"

namespace dra_cpu::testing {
namespace {

using CheckResult = cli::Check::Result;

cli::Examination HealthyNode() {
  const status::ContainerStatus main = {.pod = {"default", "db"},
                                        .name = "main",
                                        .running = true,
                                        .wanted = {2, 3},
                                        .actual = {2, 3}};
  return {.report = publish::Report{.status = {.containers = {main}}},
          .kubelet_settings = runtime::KubeletConfig(),
          .ledger_claims = 1};
}

// One line of "name: detail" for each check with that result.
std::string ChecksWith(CheckResult result, const cli::Examination& findings) {
  std::string text;
  for (const cli::Check& check : cli::JudgeNode(findings)) {
    if (check.result == result) text += check.name + ": " + check.detail + "\n";
  }
  return text;
}

TEST_CASE("`doctor` passes a healthy node, also if a container has yet to start") {
  cli::Examination findings = HealthyNode();
  findings.report->status.containers.push_back({.wanted = {0}});
  const std::vector<cli::Check> checks = cli::JudgeNode(findings);
  CHECK(checks.size() == 12);
  for (const cli::Check& check : checks) CHECK(check.result == CheckResult::kOk);
}

TEST_CASE("`doctor` warns when the pool is smaller than its containers request") {
  cli::Examination findings = HealthyNode();
  findings.report->status.pool = {0, 1};
  findings.report->status.pool_request_millis = 2000;
  CHECK(ChecksWith(CheckResult::kWarning, findings) == "");
  findings.report->status.pool_request_millis = 2001;
  CHECK_THAT(ChecksWith(CheckResult::kWarning, findings),
             Catch::StartsWith("pool: has 2 CPUs, and its containers request 2001m"));
}

TEST_CASE("Each of the daemon's problems fails its own check") {
  using status::Conditions;
  const auto [condition, name] =
      GENERATE(table<std::string Conditions::*, std::string>({{&Conditions::kubelet, "kubelet"},
                                                              {&Conditions::runtime, "nri"},
                                                              {&Conditions::slices, "slices"},
                                                              {&Conditions::state, "ledger"}}));
  cli::Examination findings = HealthyNode();
  findings.report->status.conditions.*condition = "broken; mend it";
  CHECK(ChecksWith(CheckResult::kFailed, findings) == name + ": broken; mend it\n");
}

TEST_CASE("`doctor` fails what is wrong, and warns of what it cannot tell") {
  cli::Examination findings = HealthyNode();
  status::ContainerStatus& container = findings.report->status.containers[0];
  SECTION("drift") {
    container.actual = Cpus("0-7");
    CHECK_THAT(ChecksWith(CheckResult::kWarning, findings), Catch::Contains("under way"));
    container.fault = "the cause";
    CHECK(ChecksWith(CheckResult::kFailed, findings) ==
          "cpusets: default/db/main runs on CPUs 0-7 instead of 2-3: the cause\n");
    findings.report->pinning = Pinning::kOff;
    CHECK(ChecksWith(CheckResult::kSkipped, findings) ==
          "nri: pinning is off\ncri: pinning is off\ncpusets: pinning is off\n");
  }
  SECTION("cgroups out of sight") {
    container.actual = {};
    CHECK_THAT(ChecksWith(CheckResult::kWarning, findings), Catch::Contains("1 of 1 containers"));
    CHECK_THAT(ChecksWith(CheckResult::kOk, findings), !Catch::Contains("cpusets"));
  }
  SECTION("a holder that is not pinned, though every cpuset is as planned") {
    findings.report->status.findings = {
        {.severity = model::Severity::kError, .pod = {"default", "db"}, .cause = "no CDI"}};
    CHECK(ChecksWith(CheckResult::kFailed, findings) == "claims: pod default/db: no CDI\n");
  }
  SECTION("what the daemon can do without") {
    findings.report->status.conditions.cri = "no socket";
    findings.report->status.conditions.pods = "forbidden";
    findings.report->status.findings = {
        {.reason = model::Reason::kAffinityInherited, .cause = "inherited"}};
    findings.kubelet_settings = absl::PermissionDeniedError("forbidden");
    CHECK_THAT(ChecksWith(CheckResult::kWarning, findings),
               Catch::Contains("cri: no socket") && Catch::Contains("pods: forbidden") &&
                   Catch::Contains("affinity: inherited") && Catch::Contains("nodes/configz"));
    CHECK(ChecksWith(CheckResult::kFailed, findings).empty());
  }
  SECTION("the kubelet's other settings") {
    findings.kubelet_settings = runtime::KubeletConfig{Cpus("0-2")};
    findings.report->reserved = {0};
    findings.report->floor = {1};
    CHECK_THAT(ChecksWith(CheckResult::kFailed, findings),
               Catch::Contains("CPUs 2 are in the kubelet's reservedSystemCPUs"));
  }
  SECTION("the kubelet's policy") {
    findings.cpu_manager_policy = absl::FailedPreconditionError("static");
    CHECK(ChecksWith(CheckResult::kWarning, findings) == "cpu-manager: static\n");
    findings.report = absl::UnavailableError("it stands by");
    CHECK(ChecksWith(CheckResult::kFailed, findings).empty());
    findings.cpu_manager_policy = absl::NotFoundError("no file");
    CHECK_THAT(ChecksWith(CheckResult::kWarning, findings), Catch::Contains("cpuManagerPolicy"));
  }
  SECTION("a damaged ledger") {
    findings.ledger_claims = absl::DataLossError("torn");
    CHECK_THAT(ChecksWith(CheckResult::kFailed, findings),
               Catch::StartsWith("ledger: torn; restart"));
  }
  SECTION("a stranded claim") {
    findings.report->status.findings = {
        {.reason = model::Reason::kUnavailable, .cause = "CPU 3 is offline"}};
    CHECK(ChecksWith(CheckResult::kWarning, findings) == "claims: CPU 3 is offline\n");
  }
}

TEST_CASE("`doctor` names the permissions that the daemon lacks, and no other") {
  cli::Examination findings = HealthyNode();
  const auto without = [&](const std::set<std::string>& resources) {
    findings.missing_permissions =
        cluster::MissingPermissions({}, [&](const cluster::Permissions& needed) {
          std::vector<bool> allowed;
          for (const auto& one : needed) allowed.push_back(!resources.contains(one.resource));
          return allowed;
        });
  };
  without({"events"});
  CHECK(ChecksWith(CheckResult::kFailed, findings).empty());
  CHECK_THAT(ChecksWith(CheckResult::kWarning, findings),
             Catch::StartsWith("permissions: the daemon may not create,update,list,watch events;"));
  without({"resourceclaims", "nodes"});
  findings.kubelet_settings = absl::PermissionDeniedError("cannot get nodes");
  CHECK_THAT(
      ChecksWith(CheckResult::kFailed, findings),
      Catch::StartsWith("permissions: the daemon may not get,list resourceclaims, get nodes;"));
  CHECK(ChecksWith(CheckResult::kWarning, findings).empty());
}

TEST_CASE("`doctor` says how much to reserve while allocatable memory counts device memory") {
  cli::Examination findings = HealthyNode();
  findings.machine = MakeMachine({.sockets = 2});  // With 32Gi.
  findings.machine.numa_nodes[0].huge_pages = {{uint64_t{1} << 30, 2}};
  for (const int id : {2, 10}) {
    findings.machine.numa_nodes.push_back(
        {.id = id, .memory_bytes = uint64_t{8} << 30, .kind = NodeKind::kDeviceMemory});
  }
  const auto warning_at = [&](const char* allocatable) {
    findings.node.emplace()["status"]["allocatable"]["memory"] = allocatable;
    return ChecksWith(CheckResult::kWarning, findings);
  };
  CHECK_THAT(ChecksWith(CheckResult::kWarning, findings), Catch::StartsWith("memory: cannot tell"));
  CHECK_THAT(warning_at("45Gi"),
             Catch::Contains("of 45.0Gi counts device memory (16.0Gi on NUMA nodes 2,10)") &&
                 Catch::Contains("should be 16Gi more than the system needs") &&
                 Catch::Contains("at least 15Gi more than now"));
  CHECK_THAT(warning_at("31457281Ki"), Catch::Contains("at least 1Mi more"));
  CHECK(warning_at("30Gi").empty());
}

TEST_CASE("With the daemon down, `doctor` checks what it can itself, and fails") {
  const Host host;
  const cli::Arguments arguments{.format = cli::Format::kJson,
                                 .paths = {.host_root = host.root(),
                                           .kubelet_root = host.root() / "kubelet",
                                           .nri_socket = host.root() / "nri.sock"}};
  WriteText(arguments.paths.cpu_manager_state(), R"({"policyName":"none"})");
  std::ostringstream out;
  CHECK(ErrorOf(cli::DoctorCommand(arguments, out)) == "3 of 12 checks failed");

  const Json document = Must(ParseJson(out.str()));
  Lists results;
  for (const Json& check : document["checks"]) {
    results.push_back(TextAt(check, "name") + " " + TextAt(check, "result"));
  }
  CHECK(document["healthy"] == false);
  CHECK(results == Lists{"daemon failed", "machine ok", "kubelet failed", "cpu-manager ok",
                         "nri failed", "cri skipped", "pods skipped", "slices skipped", "ledger ok",
                         "pool skipped", "kubelet-config skipped", "cpusets skipped"});
  CHECK_THAT(out.str(), Catch::Contains("enable NRI") && Catch::Contains("--root-dir"));
}

}  // namespace
}  // namespace dra_cpu::testing
