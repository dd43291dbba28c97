#include <regex>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/cluster/native/pages.h"

namespace dra_cpu::e2e {
namespace {

// Fragments have no kind, and the configuration files of Kubernetes' programs are not served.
bool IsApiObject(const std::string& block) {
  const std::string text = "\n" + block;
  const std::regex config_file(R"(\napiVersion: (\w+\.config\.k8s|kubeadm\.k8s|kind\.x-k8s)\.io)");
  return absl::StrContains(text, "\napiVersion:") && absl::StrContains(text, "\nkind:") &&
         !std::regex_search(text, config_file);
}

TEST_CASE("The API server accepts every object in the manual", "[api]") {
  std::vector<std::filesystem::path> pages = {SourcePath("README.md")};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(SourcePath("docs"))) {
    if (entry.path().extension() == ".md") pages.push_back(entry.path());
  }
  int examples = 0;
  for (const std::filesystem::path& page : pages) {
    for (const std::string& block : YamlBlocks(testing::ReadText(page))) {
      if (!IsApiObject(block)) continue;
      INFO(page << "\n" << block);
      CHECK_NOTHROW(
          Rig::Current().Kubectl({"apply", "--dry-run=server", "--filename=-"}, {.input = block}));
      ++examples;
    }
  }
  CHECK(examples > 0);
}

TEST_CASE("The chart takes the values of each distribution", "[api]") {
  const Words blocks = YamlBlocks(testing::ReadText(SourcePath("docs/distributions.md")));
  CHECK_FALSE(blocks.empty());
  for (const std::string& values : blocks) {
    CHECK_NOTHROW(Rig::Current()
                      .Exec({"helm", "template", SourcePath("manifests/chart"), "--values=-",
                             "--kube-version=1.34.3"},
                            {.input = values})
                      .Checked());
  }
}

TEST_CASE(
    "A claim with empty and deep parameters runs, and the manual's reader gets its metadata") {
  Cluster cluster;
  const Claim claim{.patch = R"({"config": [
    {"opaque": {"driver": "dra.cpu", "parameters": {"cpuConfig": {"cpuset": "", "cores": []}}}},
    {"opaque": {"driver": "gpu.example.com", "parameters": {"deep": "here"}}}]})"};
  const std::string objects = Dump(ToJson({Pod{.name = "reader", .claims = {claim}}}));
  cluster
      .TryKubectl({"create", "--filename=-"},
                  absl::StrReplaceAll(objects,
                                      {{R"("here")", std::string(300, '[') + std::string(300, ']')},
                                       {R"("cores":[])", R"("movable":null)"}}))
      .Checked();
  cluster.AwaitRunning({"reader"});

  const std::string reader =
      Excerpt(testing::ReadText(SourcePath("docs/claims.md")), "head -n 1 ", "\n");
  Json metadata = JsonOf(cluster.Kubectl({"exec", "reader", "--", "sh", "-c", reader}));
  CHECK(TextAt(metadata["requests"][0]["devices"][0], "attributes", "dra.cpu/cpuset", "string") ==
        cluster.CpusOf("reader").ToString());
  cluster.Delete({"reader"});  // The harness reads no object as deep as its claim.
}

TEST_CASE("The migration guide leads there and back, and the old release stays upgradable") {
  const testing::TempDir dir;
  const auto run = [&](const std::string& commands) {
    // This rig has the release already, and its own image.
    const std::string script = absl::StrReplaceAll(
        commands, {{"helm install dra-cpu ", "helm upgrade --reset-values dra-cpu "},
                   {"registry.example", "localhost"},
                   {"worker-1", kNodeName},
                   {"dra-cpu-0.3.0.tgz", SourcePath("manifests/chart").native()},
                   {"$OLD_CHART", SourcePath("tests/cluster/native/former_chart").native()}});
    Rig::Current().Exec({"env", "--chdir", dir.path(), "bash", "-ec", script}).Checked();
  };
  Cluster cluster;
  const auto await_only = [&](const std::string& driver) {
    Await(driver + " alone to run", [&] {
      return cluster.rig().Kubectl(
                 {"get", "pods", "--namespace=kube-system",
                  R"(--output=jsonpath={..metadata.labels.app\.kubernetes\.io/name})"}) == driver;
    });
  };
  const auto check_class = [&](const std::string& release) {
    const Json device_class = cluster.rig().Get({"deviceclass/dra.cpu"});
    CHECK(TextAt(device_class, "metadata", "annotations", "meta.helm.sh/release-name") == release);
    CHECK_THAT(Dump(At(device_class, "spec", "selectors")), Catch::Contains("?level"));
  };
  const std::string upgrade_old =
      R"(helm upgrade dra-driver-cpu "$OLD_CHART" -n kube-system --reuse-values)";
  const std::string guide = testing::ReadText(SourcePath("docs/migrate-dra-driver-cpu.md"));

  cluster.Defer([&] {
    run("helm uninstall dra-driver-cpu -n kube-system --ignore-not-found; "
        "kubectl label node worker-1 cpu-driver-; kubectl uncordon worker-1");
  });
  cluster.driver().UpgradeWithoutWaiting({"deviceClasses.create=false", "nodeSelector.no=node"});
  run(R"(helm install dra-driver-cpu "$OLD_CHART" -n kube-system)");

  run(Commands(Excerpt(guide, "## Steps", "5. When no node")));
  await_only("dra-cpu");
  run(upgrade_old);
  check_class("dra-driver-cpu");

  run(Commands(Excerpt(guide, "5. When no node", "## The way back")));
  check_class("dra-cpu");

  run(Commands(Excerpt(guide, "## The way back", "2. Switch each node back")));
  run(Commands(Excerpt(guide, "3. Narrow the old class", "4. Switch each node")));
  await_only("dra-cpu");
  run(Commands(Excerpt(guide, "2. Switch each node back", "## If the old chart")));
  await_only("dra-driver-cpu");
  run(upgrade_old);
  check_class("dra-driver-cpu");
}

}  // namespace
}  // namespace dra_cpu::e2e
