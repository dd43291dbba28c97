#include <spdlog/details/log_msg.h>

#include "driver/daemon/logging.h"
#include "driver/publish/probes.h"
#include "driver/publish/report.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

TEST_CASE("Readiness says what is missing, and liveness does not care") {
  TestNode node;
  publish::Probes probes(*node.feed, node.metrics, node.watchdog);
  const publish::HttpServer::Pages pages = probes.pages();
  probes.SetWaiting("waiting for the lock");
  CHECK(pages.at("/readyz")().text == "waiting for the lock\n");
  CHECK_THAT(pages.at("/metrics")().text, Catch::Contains("dra_cpu_ready 0\n"));
  probes.SetStandingBy();
  CHECK(pages.at("/readyz")().status == 200);
  CHECK_THAT(pages.at("/metrics")().text, Catch::Contains("dra_cpu_ready 0\n"));

  probes.SetServing();
  CHECK(Eventually([&] { return pages.at("/readyz")().status == 200; }));
  node.kubelet().NotifyRegistration("unsupported version");
  CHECK(Eventually([&] { return pages.at("/readyz")().status == 503; }));
  CHECK_THAT(pages.at("/readyz")().text,
             Catch::StartsWith("kubelet: the kubelet refused the driver: unsupported version"));
  CHECK(pages.at("/healthz")().status == 200);
}

TEST_CASE("Metrics count what happened") {
  TestNode node(kTwoSockets, {.reserved_cpus = {0, 1}});
  node.Launch("gone", {{}});
  node.Finish("gone");
  node.Launch("wide", {{"cpudevsocket001", 4}});
  node.Launch("narrow", {{"cpudevnuma003", 4}});
  node.Allocate(AllocatedClaim("late", {{"cpudevnuma002"}}));
  REQUIRE_FALSE(node.Prepare("late").ok());
  for (const int status : {200, 403, 404, 500, 0}) node.metrics.ApiAnswered(status);
  const std::string text = node.Scrape();
  for (const std::string line :
       {"allocated_cpus 8", "available_cpus 5", "reserved_cpus 2", "resource_claims_active 2",
        R"(prepare_claims_total{result="success"} 3)", R"(prepare_claims_total{result="error"} 1)",
        R"(unprepare_claims_total{result="success"} 1)", "prepare_claim_duration_seconds_count 4",
        "claim_allocated_cpus_sum 9", "moves_total 1", R"(refusals_total{reason="no_room"} 1)",
        R"(device_headroom_cpus{device="cpudevsocket001"} 0)",
        R"(device_headroom_cpus{device="cpudevmachine"} 5)", "nri_connected 1",
        R"(nri_request_duration_seconds_count{method="CreateContainer"} 3)",
        "api_errors_total 3"}) {
    CHECK_THAT(text, Catch::Contains("\ndra_cpu_" + line + "\n"));
  }
}

TEST_CASE("The report reaches the command line over a private socket") {
  TestNode node;
  node.Launch("a", {{"cpudevnuma001", 4}});
  const auto socket = node.paths().report_socket();
  CHECK_THAT(ErrorOf(publish::FetchReport(socket)), Catch::Contains(socket));

  const auto server = Must(publish::ServeReport(socket, [&] { return node.daemon().Describe(); }));
  CHECK(std::filesystem::status(socket).permissions() == std::filesystem::perms{0600});
  const publish::Report report = Must(publish::FetchReport(socket));
  CHECK(report.floor == CpuSet{0});
  CHECK(report.status.pool == Cpus("0-3,8-15"));
  REQUIRE(report.status.containers.size() == 1);
  CHECK(report.status.containers[0].pod == PodRef("a"));
  CHECK(report.status.containers[0].actual == Cpus("4-7"));
}

TEST_CASE("A bind address without a usable port is refused") {
  const std::string address = GENERATE("8080", "127.0.0.1:", "127.0.0.1:http", "127.0.0.1:70000");
  CHECK_THAT(ErrorOf(publish::HttpServer::OnAddress(address, {})), Catch::Contains("needs a port"));
}

TEST_CASE("Text from outside cannot forge a log line") {
  const std::string message = "claim \"a\"\n{\"level\":\"error\"} %s {}";
  const auto format = [&](daemon::LogFormat style) {
    spdlog::memory_buf_t line;
    daemon::MakeLogFormatter(style)->format({"", spdlog::level::warn, message}, line);
    return std::string(line.data(), line.size());
  };
  const Json entry = Json::parse(format(daemon::LogFormat::kJson));
  CHECK(entry["message"] == message);
  CHECK(entry["level"] == "warning");
  CHECK_THAT(TextAt(entry, "time"), Catch::Matches(R"(20\d\d-\d\d-\d\dT[0-9:.]{12}Z)"));
  CHECK(std::ranges::count(format(daemon::LogFormat::kText), '\n') == 1);
}

}  // namespace
}  // namespace dra_cpu::testing
