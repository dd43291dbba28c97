#include <algorithm>
#include <regex>
#include <sstream>

#include "driver/cli/commands.h"
#include "driver/cli/node/status_view.h"
#include "driver/ledger/format.h"
#include "driver/publish/report.h"
#include "tests/topology/trees.h"

namespace dra_cpu::testing {
namespace {

void HoldCpus(model::Ledger& ledger, const std::string& name, allocator::GroupId group,
              const CpuSet& cpus) {
  ledger["uid-" + name] = std::make_shared<model::Claim>(
      model::Claim{.ref = {"default", name + "-cpus", "uid-" + name},
                   .pods = {{"default", name, "pod-" + name}},
                   .grants = {{.request = "cpus",
                               .pool = "worker",
                               .holding = {.group = group, .cpus = cpus},
                               .token = "secret"}}});
}

std::string DrawnStatus(const cli::StatusView& status, cli::Colour colour = cli::Colour::kOff) {
  std::ostringstream out;
  cli::PrintStatus(out, status, colour);
  return out.str();
}

cli::StatusView BusyNodeStatus() {
  cli::StatusView status{
      .node_name = "worker",
      .machine =
          MakeMachine({.sockets = 2, .l3_per_node = 2, .cores_per_l3 = 2, .threads_per_core = 2}),
      .reserved = {0},
      .floor = {1}};
  status.machine.isolated = Cpus("14-15");
  HoldCpus(status.ledger, "db", {allocator::Level::kNuma, 1}, Cpus("8-10"));
  HoldCpus(status.ledger, "web", {}, Cpus("4-5"));
  status.containers = {{.pod = {"default", "backup"}, .name = "dump", .claim_uids = {"uid-db"}},
                       {.pod = {"default", "db"}, .name = "main", .claim_uids = {"uid-db"}}};
  return status;
}

TEST_CASE("`status` draws idle siblings and core types, and lists claimed memory") {
  cli::StatusView status{.machine = MakeMachine({.threads_per_core = 2}), .floor = {0}};
  status.machine.core_types = {Cpus("0-3"), Cpus("4-7")};
  model::Claim claim{.grants = {{.holding = {.group = {allocator::Level::kNuma, 0}, .cpus = {2, 3}},
                                 .options = {.one_thread = true},
                                 .memory = {{int64_t{4} << 30}}}}};
  status.ledger["uid"] = std::make_shared<const model::Claim>(claim);
  CHECK_THAT(DrawnStatus(status), Catch::Contains("L3 0 P  0-3                   +. A_\n") &&
                                      Catch::Contains("L3 0 E  4-7                   .. ..\n") &&
                                      Catch::Contains("numa 0        12.0/16.0Gi"));
}

TEST_CASE("`status` draws who has each CPU") {
  CHECK(DrawnStatus(BusyNodeStatus()) == R"(Node:  worker

socket 0, NUMA node 0
  L3 0    0-3                   #+ ..
  L3 1    4-7                   AA ..
socket 1, NUMA node 1
  L3 2    8-11                  BB B.
  L3 3    12-15                 .. ~~

A-z claimed (5)  . pool (7)  + floor (1)  # reserved (1)  ~ isolated (2)

   CLAIM             PODS        DEVICE   CPUS
A  default/web-cpus  web         machine  4-5
B  default/db-cpus   backup, db  numa 1   8-10
)");
}

TEST_CASE("`status` leaves out a pod that no longer shares a claim") {
  cli::StatusView status = BusyNodeStatus();
  status.containers.pop_back();
  CHECK_THAT(DrawnStatus(status), Catch::Contains("default/db-cpus   backup  numa 1"));
}

TEST_CASE("`status` lists a container that has other CPUs than its claim's") {
  const auto [actual, wanted, remark] = GENERATE(table<std::string, std::string, std::string>({
      {"8-10", "8-10", ""},
      {"1,8-10", "1,8-10", "1,8-10   mixed"},
      {"0-15", "8-10", "0-15     not what it claimed"},
      {"1", "1", "1        not what it claimed"},
      {"", "8-10", "?        unknown"},
  }));
  cli::StatusView status = BusyNodeStatus();
  status::ContainerStatus& container = status.containers.back();
  container.running = true;
  container.mixed = wanted == "1,8-10";
  container.wanted = Cpus(wanted);
  container.actual = Cpus(actual);
  if (remark.empty()) {
    CHECK_THAT(DrawnStatus(status), !Catch::Contains("RUNS ON"));
  } else {
    CHECK_THAT(DrawnStatus(status), Catch::Contains("default/db/main  " + remark));
  }
  CHECK(cli::StatusDocument(status)["claims"][1]["containers"][1]["cpuset"] == actual);
}

TEST_CASE("Colour changes nothing else in `status`") {
  const std::string coloured = DrawnStatus(BusyNodeStatus(), cli::Colour::kOn);
  CHECK_THAT(coloured, Catch::Contains("\x1b[33mB\x1b[0m  default/db-cpus"));
  CHECK(std::regex_replace(coloured, std::regex("\x1b\\[[0-9]+m"), "") ==
        DrawnStatus(BusyNodeStatus()));
}

TEST_CASE("`status` fits 80 columns whatever the machine and the names") {
  cli::StatusView status{
      .machine = MakeMachine(GENERATE(Shape{.sockets = 2,
                                            .nodes_per_socket = 4,
                                            .l3_per_node = 3,
                                            .cores_per_l3 = 16,
                                            .threads_per_core = 2},
                                      Shape{.cores_per_l3 = 768},
                                      Shape{.cores_per_l3 = 96, .threads_per_core = 8}))};
  for (int i = 0; i < 200; ++i) {
    HoldCpus(status.ledger, std::string(i, 'x') + "\x1b", {}, {i, i + 250, i + 500});
  }
  status.notes = {std::string(300, 'n')};
  std::istringstream text(DrawnStatus(status));
  int pool = 0;
  for (std::string line; std::getline(text, line);) {
    REQUIRE(line.size() <= 80);
    REQUIRE(line.find('\x1b') == std::string::npos);
    if (!line.starts_with("A-z")) pool += static_cast<int>(std::ranges::count(line, '.'));
  }
  CHECK(pool == 768 - 600);
}

TEST_CASE("A claim on CPUs that went offline stays in the table") {
  cli::StatusView status = BusyNodeStatus();
  HoldCpus(status.ledger, "lost", {}, Cpus("40-41"));
  CHECK_THAT(DrawnStatus(status), Catch::Contains("40-41"));
}

TEST_CASE("`status` takes the floor, the reserved CPUs and the warnings from the daemon") {
  const Host host;
  const cli::Arguments arguments{
      .paths = {.host_root = host.root(), .kubelet_root = host.root() / "kubelet"}};
  std::filesystem::create_directories(arguments.paths.plugin_dir());
  const auto server = Must(publish::ServeReport(arguments.paths.report_socket(), [] {
    return publish::Report{
        .node_name = "worker",
        .reserved = {6},
        .floor = {7},
        .status = {.findings = {{.cause = "mind this"},
                                {.severity = model::Severity::kAdvice, .cause = "not this"}}}};
  }));
  std::ostringstream out;
  Must(cli::StatusCommand(arguments, out));
  CHECK_THAT(out.str(), Catch::StartsWith("Node:  worker") && Catch::Contains(".. #+\n") &&
                            Catch::EndsWith("No claim holds CPUs.\n\nNote:  mind this\n"));
}

SCENARIO("`status` works while the daemon is down") {
  const Host host;
  const cli::Arguments arguments{
      .format = cli::Format::kJson,
      .config = WriteText(host.root() / "config.yaml", "reservedCPUs: 0"),
      .paths = {.host_root = host.root(), .kubelet_root = host.root() / "kubelet"}};
  std::ostringstream out;

  GIVEN("a ledger") {
    model::Ledger ledger;
    HoldCpus(ledger, "db", {allocator::Level::kNuma, 1}, Cpus("4-5"));
    WriteText(arguments.paths.ledger(), ledger::LedgerEncoder().Encode(ledger));
    Must(cli::StatusCommand(arguments, out));
    const Json document = Must(ParseJson(out.str()));
    CHECK(document["daemonRunning"] == false);
    CHECK(document["reserved"] == "0");
    CHECK(document["floor"] == "1");
    CHECK(document["pool"] == "1-3,6-7");
    CHECK(document["claims"][0]["mask"] == "0x30");
    CHECK(document["claims"][0]["grants"][0]["device"] == "cpudevnuma001");
    CHECK_THAT(out.str(), Catch::Contains("does not answer") && !Catch::Contains("secret"));
  }
  GIVEN("no ledger") {
    CHECK_THAT(
        ErrorOf(cli::StatusCommand(arguments, out)),
        Catch::StartsWith("there is no driver here") && Catch::Contains("--kubelet-root-dir"));
  }
  GIVEN("a damaged ledger") {
    WriteText(arguments.paths.ledger(), "{");
    CHECK(absl::IsDataLoss(cli::StatusCommand(arguments, out)));
  }
}

}  // namespace
}  // namespace dra_cpu::testing
