#include "driver/cli/app.h"

#include <sstream>

#include "driver/base/json.h"
#include "tests/support/checks.h"
#include "tests/support/machines.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {
namespace {

struct Invocation {
  explicit Invocation(const std::vector<std::string>& words) {
    std::vector<const char*> argv = {"dra-cpu"};
    for (const std::string& word : words) argv.push_back(word.c_str());
    status = cli::Main(static_cast<int>(argv.size()), argv.data(), out, err);
  }

  std::ostringstream out;
  std::ostringstream err;
  int status = 0;
};

TEST_CASE("Misuse exits with 2") {
  const Invocation run(GENERATE(values<std::vector<std::string>>(
      {{}, {"frobnicate"}, {"topology", "-o", "xml"}, {"placement"}, {"run", "--no-such-flag"}})));
  CHECK(run.status == 2);
  CHECK_THAT(run.err.str(), Catch::Contains("--help"));
}

TEST_CASE("A failure exits with 1, and says why") {
  const TempDir dir;
  const Invocation run({"topology", "--host-root", dir.path()});
  CHECK(run.status == 1);
  CHECK_THAT(run.err.str(), Catch::Contains(dir.path()));
  CHECK(run.out.str().empty());
}

TEST_CASE("Every command has an example, and is completed with its flags") {
  const std::string command = GENERATE("run", "topology", "slices", "placement", "status", "top",
                                       "doctor", "release", "nodes", "explain");
  const Invocation help({command, "--help"});
  CHECK(help.status == 0);
  CHECK_THAT(help.out.str(), Catch::Contains("Example:") && Catch::Contains("dra-cpu " + command));
  const Invocation script({"completion", GENERATE("bash", "zsh", "fish")});
  CHECK_THAT(script.out.str(), Catch::Contains(command) && Catch::Contains("kubelet-root-dir"));
}

TEST_CASE("slices prints an idle node's List") {
  const TempDir dir;
  WriteSysfs(MakeMachine({.sockets = 2}), dir.path());
  const Invocation run({"slices", "--host-root", dir.path(), "--node-name", "worker", "--config",
                        WriteText(dir / "config.yaml", "reservedCPUs: 0-1"), "-o", "json"});
  REQUIRE(run.status == 0);
  const Json list = Json::parse(run.out.str());
  CHECK(list["kind"] == "List");
  REQUIRE(list["items"].size() == 1);
  CHECK(list["items"][0]["spec"]["nodeName"] == "worker");
  CHECK(list["items"][0]["spec"]["devices"][0]["capacity"]["dra.cpu/cpu"]["value"] == "5");
  CHECK_THAT(
      Invocation({"slices", "--host-root", dir.path(), "--node-name", "Not_A_Name"}).err.str(),
      Catch::Contains("is not a node name"));
}

TEST_CASE("kubectl's flags may come before a command that takes them") {
  const TempDir dir;
  const std::string kubeconfig = WriteText(dir / "config", "kind: Config\ncontexts: []\n");
  for (const auto& command : std::vector<std::vector<std::string>>{{"explain", "db"}, {"nodes"}}) {
    std::vector<std::string> words = {"-n", "nodes", "--kubeconfig", kubeconfig, "--context=absent",
                                      "-o", "json"};
    words.insert(words.end(), command.begin(), command.end());
    const Invocation run(words);
    CHECK(run.status == 1);
    CHECK_THAT(run.err.str(), Catch::Contains(kubeconfig) && Catch::Contains("absent"));
  }
  WriteSysfs(MakeMachine({}), dir.path());
  CHECK(Json::accept(Invocation({"-o", "json", "topology", "--host-root", dir.path()}).out.str()));
  CHECK(Json::accept(
      Invocation({"-o", "yaml", "topology", "--host-root", dir.path(), "-o", "json"}).out.str()));
  const Invocation misplaced({"-n", "team", "topology", "--host-root", dir.path()});
  CHECK(misplaced.status == 2);
  CHECK_THAT(misplaced.err.str(), Catch::Contains("topology does not take --namespace"));
}

}  // namespace
}  // namespace dra_cpu::testing
