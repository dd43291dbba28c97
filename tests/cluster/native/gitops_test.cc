#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/cluster/native/pages.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

// Someone who follows docs/gitops.md, in a folder of their own.
class Reader {
 public:
  // Writes the page's values and `more`, and runs the commands from one heading up to another.
  void Follow(const std::string& from, const std::string& to, const std::string& more = "") const {
    testing::WriteText(dir_ / "values.yaml", ForThisRig(YamlBlocks(page_).at(0)) + more);
    Run(ForThisRig(Commands(Excerpt(page_, "## Render", "## Install")) +
                   Commands(Excerpt(page_, from, to))));
  }

  void Run(const std::string& script) const {
    Rig::Current().Exec({"env", "--chdir", dir_.path(), "bash", "-ec", script}).Checked();
  }

 private:
  std::string ForThisRig(const std::string& text) const {
    return absl::StrReplaceAll(text,
                               {{"registry.example", "localhost"},
                                {"dra-cpu-0.3.0.tgz", SourcePath("manifests/chart").native()},
                                {"=1.36.3", absl::StrCat("=1.", minor_, ".1")},
                                {"k8s.io/v1\n", minor_ < 36 ? "k8s.io/v1beta1\n" : "k8s.io/v1\n"}});
  }

  std::string page_ = testing::ReadText(SourcePath("docs/gitops.md"));
  int minor_ = Rig::Current().KubernetesMinor();
  testing::TempDir dir_;
};

// The release's cluster-wide objects, its DaemonSets and its account, by name.
std::string Objects(const Rig& rig) {
  constexpr char kKinds[] =
      "daemonsets,serviceaccounts,clusterroles,clusterrolebindings,deviceclasses,"
      "validatingadmissionpolicies,validatingadmissionpolicybindings,"
      "mutatingadmissionpolicies,mutatingadmissionpolicybindings";
  return rig.Kubectl({"get", "--namespace=kube-system", "--output=name",
                      "--selector=app.kubernetes.io/instance=dra-cpu", kKinds});
}

void AwaitCharges(const Namespace& space) {
  const Claim claim{.requests = {{.device_class = kDriverName}}};
  Await("class dra.cpu to be charged", [&] {
    const Output stored = space.TryKubectl(
        {"create", "--dry-run=server", "--output=json", "--filename=-"}, Dump(ToJson(claim)));
    return absl::StrContains(stored.out, "dra-cpu-budget-machine") &&
           !absl::StrContains(stored.out, "dra-cpu-budget-meter");
  });
}

TEST_CASE("The GitOps page installs, upgrades with and without pruning, and uninstalls") {
  const Reader reader;
  Cluster cluster;
  const Rig& rig = cluster.rig();
  const auto await_no_daemon = [&] {
    Await("the daemon to go", [&] { return cluster.driver().GetPod().is_null(); });
  };
  const auto return_to_helm = [&] {
    if (rig.Exec({"helm", "status", "dra-cpu", "--namespace=kube-system"}).ok()) return;
    reader.Run("test ! -s rendered.yaml || kubectl delete --ignore-not-found -f rendered.yaml");
    await_no_daemon();
    rig.Helm({"install", "dra-cpu", SourcePath("manifests/chart"), "--namespace=kube-system"});
    cluster.driver().AwaitRollout();
    AwaitCharges(cluster);
  };
  const std::string as_helm_installs = Objects(rig);
  cluster.Defer(return_to_helm);
  rig.Helm({"uninstall", "dra-cpu", "--namespace=kube-system"});
  await_no_daemon();

  reader.Follow("## Install", "## Upgrade");
  CHECK(Objects(rig) == as_helm_installs);
  AwaitCharges(cluster);
  cluster.Start({Pod{.name = "plain"}, PodWith("pinned", {.device_class = kDriverName})});
  const CpuSet all = cluster.Online();
  const CpuSet held = cluster.CpusOf("pinned");
  REQUIRE(cluster.SettledCpus("plain", all - held) == all - held);

  const std::string first_pod = TextAt(cluster.driver().GetPod(), "metadata", "uid");
  for (const auto& [from, to] : {std::pair("### With pruning", "### Without pruning"),
                                 std::pair("### Without pruning", "## Uninstall")}) {
    CAPTURE(from);
    reader.Follow(from, to, "verbose: true\nquota: {enabled: true}\n");
    CHECK_THAT(Objects(rig), Contains("/quota.dra.cpu"));
    reader.Follow(from, to, "verbose: true\n");
    CHECK(Objects(rig) == as_helm_installs);
  }
  cluster.driver().AwaitRollout();
  CHECK(TextAt(cluster.driver().GetPod(), "metadata", "uid") != first_pod);
  CHECK(cluster.CpusOf("pinned") == held);
  CHECK(cluster.CpusOf("plain") == all - held);

  // The pinned pod stays, against the page's advice, so that there is something to give back.
  reader.Follow("## Uninstall", "Only when the rollout");
  CHECK(cluster.CpusOf("plain") == all);
  CHECK(cluster.CpusOf("pinned") == all);
  reader.Follow("Only when the rollout", "## As a dependency");
  CHECK(Objects(rig) == "");

  return_to_helm();
}

}  // namespace
}  // namespace dra_cpu::e2e
