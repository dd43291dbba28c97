#include <atomic>
#include <sstream>

#include "driver/cli/commands.h"
#include "driver/ledger/format.h"
#include "driver/publish/report.h"
#include "tests/support/checks.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("`top` turns two readings into CPUs, and leaves out what it cannot know") {
  const TempDir dir;
  const cli::Arguments arguments{.format = cli::Format::kJson,
                                 .paths = {.kubelet_root = dir.path()},
                                 .interval = std::chrono::milliseconds(1)};
  std::ostringstream out;
  CHECK_THAT(ErrorOf(cli::TopCommand(arguments, out)), Catch::Contains("only the daemon measures"));

  model::Ledger ledger;
  int cpu = 0;
  for (const std::string name : {"steady", "new", "restarted"}) {
    ledger[name] = std::make_shared<model::Claim>(
        model::Claim{.ref = {"team", name, name},
                     .pods = {{"team", "db", "p"}},
                     .grants = {{.request = "cpus",
                                 .pool = "worker",
                                 .holding = {.cpus = {cpu, cpu + 1}},
                                 .options = {.lend = name == "steady"},
                                 .token = "secret"}}});
    cpu += 2;
  }
  WriteText(arguments.paths.ledger(), ledger::LedgerEncoder().Encode(ledger));
  const std::array<usage::Usages, 2> readings = {
      usage::Usages{{"steady", {.elapsed = 10, .used = 5, .foreign = 1, .idle = 14}},
                    {"restarted", {.elapsed = 10, .used = 5}}},
      usage::Usages{{"steady", {12, 8, 1, 15, 0.5, 4096}},
                    {"new", {.elapsed = 1, .used = 1}},
                    {"restarted", {.elapsed = 1, .used = 1}}}};
  std::atomic<size_t> next = 0;
  const auto server = Must(publish::ServeReport(
      arguments.paths.report_socket(), [] { return publish::Report(); },
      [&] { return readings.at(next++); }));

  Must(cli::TopCommand(arguments, out));
  const Json claims = Must(ParseJson(out.str())).at("claims");
  REQUIRE(claims.size() == 3);
  CHECK(claims[0] == R"({"namespace": "team", "name": "steady", "uid": "steady", "pods": ["db"],
    "cpus": "0-1", "count": 2, "lend": true,
    "used": 1.5, "foreign": 0, "idle": 0.5, "remoteMemory": 4096})"_json);
  CHECK_FALSE(claims[1].contains("used"));
  CHECK_FALSE(claims[2].contains("used"));
}

}  // namespace
}  // namespace dra_cpu::testing
