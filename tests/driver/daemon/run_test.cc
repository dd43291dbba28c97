#include "driver/daemon/run.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "absl/strings/str_format.h"
#include "driver/daemon/standby.h"
#include "driver/ledger/daemon_lock.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {
namespace {

// A loopback port of our own that refuses connections: an API server that is down.
int RefusingPort() {
  static const UniqueFd bound(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  std::ignore = bind(bound.get(), reinterpret_cast<sockaddr*>(&address), size);  // Once is enough.
  REQUIRE(getsockname(bound.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
  return ntohs(address.sin_port);
}

daemon::RunOptions OptionsFor(const TestNode& node) {
  constexpr char kKubeconfig[] = R"(
current-context: c
contexts: [{name: c, context: {cluster: c, user: u}}]
clusters: [{name: c, cluster: {server: "http://127.0.0.1:%d"}}]
users: [{name: u, user: {token: t}}]
)";
  return {.settings = node.settings,
          .kubeconfig =
              WriteText(node.dir / "kubeconfig", absl::StrFormat(kKubeconfig, RefusingPort())),
          .bind_address = "127.0.0.1:0"};
}

TEST_CASE("The daemon stands by for as long as the kubelet's static policy is on") {
  TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  const auto set_policy = [&](const std::string& name) {
    Must(Disk().Replace(node.paths().cpu_manager_state(), Dump({{"policyName", name}})));
  };
  set_policy("static");
  node.StartContainer({.id = "pinned", .cpus = "2-3"});
  const daemon::RunOptions options = OptionsFor(node);
  absl::Status outcome = absl::UnknownError("still running");
  std::jthread run([&](const std::stop_token& stop) { outcome = daemon::Run(options, stop); });
  const auto serves = [&] { return publish::FetchReport(node.paths().report_socket()).ok(); };
  REQUIRE(Eventually([&] { return exists(node.paths().pod_resources()); }));
  CHECK_FALSE(Eventually(serves, std::chrono::milliseconds(300)));
  CHECK(node.runtime.CpusOf("pinned") == Cpus("2-3"));

  set_policy("none");
  REQUIRE(Eventually(serves));
  set_policy("static");
  node.Register();
  CHECK(Eventually([&] { return !serves() && node.runtime.plugins().empty(); }));
  run = {};
  CHECK(outcome.ok());
}

TEST_CASE("A second daemon waits for the lock, then takes over and stops cleanly") {
  const TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  WriteText(node.paths().cpu_manager_state(), R"({"policyName":"none"})");
  const daemon::RunOptions options = OptionsFor(node);
  std::optional<UniqueFd> first = Must(ledger::TryLock(node.paths().lock()));
  absl::Status outcome = absl::UnknownError("still running");
  std::jthread second([&](const std::stop_token& stop) { outcome = daemon::Run(options, stop); });

  const auto serves = [&] { return publish::FetchReport(node.paths().report_socket()).ok(); };
  CHECK_FALSE(Eventually(serves, std::chrono::milliseconds(300)));
  CHECK_FALSE(exists(node.paths().ledger()));
  WriteSysfs(MakeMachine({.cores_per_l3 = 3}), node.paths().host_root);  // While it waits.
  first.reset();
  REQUIRE(Eventually(serves));
  CHECK(Must(publish::FetchReport(node.paths().report_socket())).status.pool == CpuSet{0, 1, 2});
  CHECK(ReadText(node.paths().launcher()) == "a program");
  CHECK(exists(node.paths().registration_socket()));

  second = {};
  CHECK(outcome.ok());
  CHECK_FALSE(exists(node.paths().registration_socket()));
}

TEST_CASE("A daemon is fit to take over only if it could do the work") {
  TestNode node;
  Must(daemon::CheckTakeover(node.settings, node.api));
  std::string cause;
  SECTION("a configuration that does not fit") {
    node.settings.config.reserved_cpus = {99};
    cause = "reservedCPUs names CPUs 99";
  }
  SECTION("a ledger of a newer format") {
    node.Stop();
    WriteText(node.paths().ledger(), R"({"version":2)");
    cause = "format version 2";
  }
  SECTION("no NRI socket") {
    node.runtime.Shutdown();
    cause = "nriSocket";
  }
  SECTION("no access to the API server") {
    node.api.FailAll(absl::PermissionDeniedError("forbidden"));
    cause = "ResourceSlices: forbidden";
  }
  CHECK_THAT(ErrorOf(daemon::CheckTakeover(node.settings, node.api)), Catch::Contains(cause));
}

TEST_CASE("An upgrade that cannot replace the launcher keeps the old one, and serves") {
  const TestNode node(kTwoSockets, {}, TestNode::Boot::kLater);
  WriteText(node.paths().launcher(), "the old program");
  std::filesystem::create_directory(node.paths().launcher().native() + ".tmp");  // In the way.
  const daemon::RunOptions options = OptionsFor(node);
  const std::jthread running([&](const std::stop_token& stop) {
    daemon::Run(options, stop).IgnoreError();
  });  // See below.
  CHECK(Eventually([&] { return publish::FetchReport(node.paths().report_socket()).ok(); }));
  CHECK(ReadText(node.paths().launcher()) == "the old program");
}

}  // namespace
}  // namespace dra_cpu::testing
