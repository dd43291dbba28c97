#include <fcntl.h>
#include <sys/file.h>

#include <sstream>

#include "driver/base/unique_fd.h"
#include "driver/cli/commands.h"
#include "tests/fake_runtime/fake_runtime.h"
#include "tests/support/checks.h"
#include "tests/support/machines.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {
namespace {

// Leaves "holder" on CPUs 4-5 and memory node 1, and "plain" on the rest.
void LeavePinned(FakeRuntime& containers) {
  Must(containers.Run(
      {.id = "holder",
       .annotations = {{"dra.cpu/cpus", "exclusive"}, {"dra.cpu/memory", "local"}}}));
  Must(containers.Run({.id = "plain"}));
  containers.Resize("holder", 0, 0, {4, 5}, "1");
  containers.Resize("plain", 0, 0, Cpus("0-3,6-7"));
}

}  // namespace

SCENARIO("release gives every container the whole machine back") {
  const TempDir dir;
  cli::Arguments arguments{.paths = {.host_root = dir / "host",
                                     .kubelet_root = dir / "kubelet",
                                     .nri_socket = dir / "nri.sock",
                                     .cri_socket = dir / "cri.sock"}};
  const Paths& paths = arguments.paths;
  const Machine machine = MakeMachine({.sockets = 2});
  WriteSysfs(machine, paths.host_root);
  const bool readable_cgroups = GENERATE(true, false);
  FakeRuntime containers({.socket = paths.nri_socket,
                          .cpus = machine.online,
                          .cri_socket = GENERATE(true, false) ? paths.cri_socket : "",
                          .host_root = readable_cgroups ? paths.host_root : ""});
  LeavePinned(containers);
  Must(containers.Run({.id = "unpinned"}));
  REQUIRE(containers.Inspect("holder").mems == "1");
  std::ostringstream out;

  WHEN("the daemon is gone") {
    containers.FailUpdates("plain", 1);
    arguments.format = cli::Format::kJson;
    Must(cli::ReleaseCommand(arguments, out));
    CHECK(containers.CpusOf("holder") == machine.online);
    CHECK(containers.CpusOf("plain") == machine.online);
    CHECK(containers.Inspect("holder").mems == "0-1");
    CHECK(containers.Inspect("plain").mems.empty());
    CHECK(containers.Inspect("unpinned").updates == 0);
    const Json released = Must(ParseJson(out.str()))["containers"];
    REQUIRE(released.size() == 2);
    CHECK(released[0] == Json{{"pod", "default/pod"},
                              {"container", "holder"},
                              {"before", "4-5"},
                              {"after", "0-7"},
                              {"memoryWidened", true},
                              {"limitRestored", false},
                              {"result", readable_cgroups ? "verified" : "unverified"}});

    arguments.format = cli::Format::kTable;
    Must(cli::ReleaseCommand(arguments, out));
    CHECK_THAT(out.str(), Catch::EndsWith("Every container already has all CPUs (0-7).\n"));
  }
  WHEN("a daemon still runs") {
    const UniqueFd lock(open(WriteText(paths.lock(), "").c_str(), O_RDWR));
    REQUIRE(flock(lock.get(), LOCK_EX) == 0);
    CHECK_THAT(ErrorOf(cli::ReleaseCommand(arguments, out)), Catch::Contains("uninstall"));
    CHECK(containers.CpusOf("holder") == Cpus("4-5"));
  }
  WHEN("the runtime cannot update one container") {
    containers.FailUpdates("plain", 1000);
    CHECK_THAT(ErrorOf(cli::ReleaseCommand(arguments, out)), Catch::Contains("1 of 2 containers"));
    CHECK_THAT(out.str(), Catch::Contains("failed"));
    CHECK(containers.CpusOf("holder") == machine.online);
  }
  WHEN("the runtime is down") {
    containers.Shutdown();
    CHECK_THAT(ErrorOf(cli::ReleaseCommand(arguments, out)),
               Catch::Contains(paths.nri_socket) && Catch::Contains(paths.cri_socket));
  }
  CHECK(containers.violations().empty());
}

}  // namespace dra_cpu::testing
