#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/cluster/native/model_node.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

constexpr char kPrintCpus[] = "grep Cpus_allowed_list /proc/1/status";

Words AutoClaimsIn(const Namespace& space) {
  return {"autoClaims.enabled=true", "autoClaims.namespaces={absent," + space.name() + "}"};
}

std::string AllowedLine(const CpuSet& cpus) {
  return "Cpus_allowed_list:\t" + cpus.ToString() + "\n";
}

// Its log has a line for each cpuset that it has had.
Pod Watchful(Pod pod) {
  pod.containers.front().command = {
      "sh", "-c",
      absl::StrCat("trap exit TERM; while now=$(", kPrintCpus,
                   R"(); do [ "$now" = "$last" ] || echo "$now"; last=$now; sleep 0.05; done)")};
  return pod;
}

void AwaitPinned(const Cluster& cluster, const std::string& pod) {
  cluster.Kubectl({"wait", "--for=condition=dra.cpu/Pinned", "--timeout=2m", "pod/" + pod});
}

// The line of the driver's PodResources for a pod's container `app`, once it is `wanted`.
std::string SettledPodResources(const Cluster& cluster, const std::string& pod,
                                const std::string& wanted) {
  const std::string command = absl::Substitute(
      "$0 $1/pod-resources/kubelet.sock | sed -n 's,^$2/$3/app:,,p'",
      cluster.rig().CopyToNode(DRA_CPU_LIST_POD_RESOURCES), kPluginDir, cluster.name(), pod);
  return Settled(wanted, [&] { return cluster.rig().TryShell(command).out; });
}

TEST_CASE("An unmodified pod is pinned from its first instruction, and can be resized",
          "[runtime]") {
  Cluster cluster;
  cluster.driver().Upgrade(AutoClaimsIn(cluster));
  cluster.Start(Pod{.name = "plain"});
  Pod pod = Watchful(GuaranteedPod("db"));
  pod.init_containers = {Guaranteed("init", "1")};
  pod.init_containers[0].command = {"sh", "-c", kPrintCpus};
  pod.patch = R"({"readinessGates": [{"conditionType": "dra.cpu/Pinned"}]})";
  cluster.Start(pod);
  const CpuSet held = model::HeldCpus(cluster.Ledger());
  REQUIRE(held.size() == 1);
  CHECK(cluster.Kubectl({"logs", "db", "--container=init"}) == AllowedLine(held));
  CHECK(cluster.CpusOf("plain") == cluster.Online() - held);
  CHECK(At(cluster.Get({"pod", "db"}), "spec", "resourceClaims").is_null());
  CHECK(cluster.EnvOf("db").at("DRA_CPUSET") == held.ToString());
  CHECK(cluster.Kubectl({"exec", "db", "-c=app", "--", "/opt/dra-cpu/bin/dra-cpu-exec",
                         "--cpus=exclusive", "--", "cat", "/run/dra-cpu/cpuset"}) ==
        held.ToString() + "\n");
  CHECK(cluster.SettledShownCpus("db", held) == held);
  CHECK_THAT(cluster.Explain("db"),
             Contains("automatic claims: CPUs " + held.ToString()) && !Contains("Why:"));
  CHECK_THAT(cluster.rig().Exec({BuildDir() / "plugin/kubectl-dra_cpu", "claims", "-A"}).Checked(),
             Contains("(automatic)") && Contains("Prepared"));
  const std::string ids = " " + held.ToString() + "\n";
  CHECK(SettledPodResources(cluster, "db", ids) == ids);

  const auto settled_quota = [&](const std::string& folder, const std::string& wanted) {
    return Settled(wanted, [&] { return cluster.QuotaOf("db", folder); }) == wanted;
  };
  cluster.Resize("db", "memory", "80Mi");
  CHECK((settled_quota(".", "max") && settled_quota("..", "max")));

  INFO("an upgrade that changes the class");
  cluster.driver().Upgrade(AutoClaimsIn(cluster) + Words{"autoClaims.class=numa.dra.cpu"});
  CHECK(SettledPodResources(cluster, "db", ids) == ids);
  CHECK(cluster.Kubectl({"logs", "db", "--container=app"}) == AllowedLine(held));
  cluster.Inspect("db", "echo 0 >$cpuset/cpuset.cpus");
  CHECK(cluster.SettledCpus("db", held) == held);

  cluster.Resize("db", "cpu", "500m");
  CHECK(cluster.SettledCpus("db", cluster.Online()) == cluster.Online());
  CHECK(cluster.SettledShownCpus("db", {}).empty());
  CHECK(settled_quota(".", "50000"));
  CHECK(cluster.QuotaOf("db", "..") != "max");
  cluster.Resize("db", "cpu", "1");
  CHECK(cluster.SettledCpus("db", held) == held);
  CHECK(cluster.SettledShownCpus("db", held) == held);
  CHECK((settled_quota(".", "max") && settled_quota("..", "max")));
  CHECK_THAT(cluster.EventsOf("db"), !Contains("Warning CPU"));
  cluster.Delete({"db"});
}

TEST_CASE(
    "A pinned pod can be preempted, copied, bound by hand or static, and explain knows why not") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  const std::string all = std::to_string(cluster.Online().size() - 1);
  cluster.driver().Upgrade({"autoClaims.enabled=true"});
  cluster.Start(GuaranteedPod("early"));
  CHECK_THAT(cluster.Explain("early"), Contains("label it dra.cpu/auto=true"));
  cluster.Delete({"early"});
  cluster.Kubectl({"label", "namespace", cluster.name(), "dra.cpu/auto=true"});
  cluster.Kubectl({"apply", "--filename", SourcePath("manifests/examples/auto-template.yaml")});

  cluster.Start(GuaranteedPod("lesser", all));
  const CpuSet held = cluster.CpusOf("lesser");
  REQUIRE(held != cluster.Online());
  cluster.Defer([&] { rig.Kubectl({"delete", "priorityclass/urgent"}); });
  rig.Kubectl({"create", "priorityclass", "urgent", "--value=1000"});
  Pod urgent = Watchful(GuaranteedPod("urgent", all));
  urgent.patch = R"({"priorityClassName": "urgent"})";
  cluster.Start(urgent);
  CHECK(cluster.Kubectl({"logs", "urgent"}) == AllowedLine(held));

  AwaitPinned(cluster, "urgent");
  cluster.Kubectl(
      {"create", "role", "read", "--verb=get", "--resource=pods,pods/status"});  // For kubectl.
  cluster.Kubectl(
      {"create", "rolebinding", "read", "--role=read", "--serviceaccount=kube-system:dra-cpu"});
  const auto patch_as_daemon = [&](const std::string& patch) {
    return cluster.driver().KubectlAsDaemon({"patch", "pod", "urgent", "--namespace",
                                             cluster.name(), "--subresource=status",
                                             "--dry-run=server", "--patch=" + patch});
  };
  Await("the daemon's own patch", [&] {
    return patch_as_daemon(R"({"metadata": {"annotations": {"dra.cpu/status": "{}"}}})").ok();
  });
  for (const char* patch : {R"({"metadata": {"annotations": {"other": "x"}}})",
                            R"({"status": {"conditions": [{"type": "Ready", "status": "False"}]}})",
                            R"({"status": {"message": "x"}})"}) {
    CHECK_THAT(patch_as_daemon(patch).err, Contains("may not change a pod"));
  }

  Json copy = cluster.Get({"pod", "urgent"});  // It names its node, too.
  cluster.Delete({"urgent"});
  for (const char* key : {"uid", "resourceVersion"}) copy["metadata"].erase(key);
  cluster.Apply(copy);
  cluster.AwaitRunning({"urgent"});
  CHECK(cluster.Kubectl({"logs", "urgent"}) == AllowedLine(held));
  cluster.Delete({"urgent"});

  cluster.Start({{.name = "meshed",
                  .containers = {Guaranteed("app", "1"), {.name = "proxy", .cpu_request = "10m"}}},
                 GuaranteedPod("part", "100m")});
  CHECK_THAT(cluster.Explain("meshed"), Contains("not Guaranteed, since container proxy"));
  CHECK_THAT(cluster.Explain("part"), Contains("requests 100m"));
  cluster.Delete({"meshed", "part"});

  cluster.Reconfigure("kubelet", "$a staticPodPath: /run/rig/static");
  Json manifest = ToJson(std::vector{Watchful(GuaranteedPod("static"))})["items"][0];
  manifest["metadata"]["namespace"] = cluster.name();
  const std::string mirror = absl::StrCat("static-", kNodeName);
  const auto is_mirrored = [&] { return cluster.TryKubectl({"get", "pod", mirror}).ok(); };
  cluster.Defer([&] {
    rig.Shell("rm /run/rig/static/pod.json");
    Await("the static pod to go", [&] { return !is_mirrored(); });
  });
  rig.Shell("mkdir -p /run/rig/static; cat >/run/rig/static/pod.json <<'END'\n" + Dump(manifest) +
            "\nEND");
  Await("the static pod", is_mirrored);
  cluster.AwaitRunning({mirror});
  AwaitPinned(cluster, mirror);
  CHECK(cluster.Kubectl({"logs", mirror}) == AllowedLine(model::HeldCpus(cluster.Ledger())));
}

TEST_CASE("A node leaves the static policy and goes back to it, with no drain and no restart") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  Driver& driver = cluster.driver();
  const std::string settings = rig.Shell("cat /run/rig/kubelet.yaml");
  const auto switch_kubelet = [&rig, settings](const std::string& policy) {
    rig.Stop("kubelet");
    rig.Shell(
        absl::StrCat("rm /var/lib/kubelet/cpu_manager_state; cat >/run/rig/kubelet.yaml <<'END'\n",
                     settings, policy, "\nEND"));
    rig.Start("kubelet");
  };
  const std::string static_policy =
      "cpuManagerPolicy: static\nkubeReserved: {cpu: 100m}\ncpuManagerReconcilePeriod: 2s";
  const auto await_readyz = [&](const std::string& answer) {
    Await(answer, [&] { return driver.Fetch("/readyz").out == answer + "\n"; });
  };
  cluster.Defer([switch_kubelet] { switch_kubelet(""); });
  switch_kubelet(static_policy);
  await_readyz("standing by");
  cluster.Start(Watchful(GuaranteedPod("db")));
  cluster.Start(Watchful(Pod{.name = "plain"}));
  const CpuSet held = cluster.CpusOf("db");
  REQUIRE(held.size() == 1);
  const auto is_undisturbed = [&] {
    CHECK(cluster.Kubectl({"logs", "db"}) == AllowedLine(held));
    CHECK(cluster.Kubectl({"logs", "plain"}) == AllowedLine(cluster.Online() - held));
    CHECK(cluster.Kubectl({"get", "pods", "-o=jsonpath={..restartCount}"}) == "0 0");
    CHECK(cluster.QuotaOf("db") == "max");
  };
  driver.UpgradeWithoutWaiting(AutoClaimsIn(cluster));
  rig.Kubectl(
      {"rollout", "status", "daemonset/dra-cpu", "--namespace=kube-system", "--timeout=100s"});
  await_readyz("standing by");
  CHECK_THAT(driver.Command({"doctor"}).Checked(), Contains("stands by"));
  is_undisturbed();

  switch_kubelet("");
  await_readyz("ok");
  CHECK(cluster.SettledShownCpus("db", held) == held);
  cluster.CheckRules();
  is_undisturbed();

  switch_kubelet(static_policy);
  await_readyz("standing by");
  CHECK(cluster.Ledger().empty());
  const auto is_pinned_by_kubelet = [&] {
    const Json state = JsonOf(rig.Shell("cat /var/lib/kubelet/cpu_manager_state"));
    const std::string uid = TextAt(cluster.Get({"pod", "db"}), "metadata", "uid");
    return TextAt(state, "entries", uid, "app") == cluster.CpusOf("db").ToString();
  };
  Await("the kubelet to pin it", is_pinned_by_kubelet);
  CHECK(cluster.Kubectl({"get", "pods", "-o=jsonpath={..restartCount}"}) == "0 0");

  switch_kubelet("");
  await_readyz("ok");
  cluster.CheckRules();
  cluster.Delete({"db"});
}

// The kubelet's part for each pod that has been scheduled since the last call.
void StartScheduled(const Cluster& cluster, ModelNode& node, std::map<std::string, Json>& started) {
  const Json pods = cluster.Get({"pods", "--field-selector=spec.nodeName!="});
  for (const Json& pod : At(pods, "items")) {
    const std::string name = TextAt(pod, "metadata", "name");
    if (!started.try_emplace(name).second) continue;
    if (!At(pod, "spec", "resourceClaims").is_null()) {
      CHECK(node.Prepare(started[name] = cluster.Get({"resourceclaim", name})).status() ==
            absl::OkStatus());
      continue;
    }
    testing::Must(node.runtime().Run({.id = name,
                                      .pod = {cluster.name(), name, TextAt(pod, "metadata", "uid")},
                                      .request_millis = 2000}));
  }
}

TEST_CASE("A burst of automatic and written claims that fills half a machine refuses nobody",
          "[api]") {
  constexpr int kPairs = 5;  // Each takes 2 and 3 CPUs, of 48.
  Cluster cluster;
  ModelNode node(cluster.rig(),
                 {.sockets = 2, .nodes_per_socket = 4, .cores_per_l3 = 3, .threads_per_core = 2},
                 "autoClaims: {enabled: true, namespaces: '*'}");
  node.AwaitReady();
  for (int burst = 0; burst < 5; ++burst) {
    Json list = ToJson(std::vector<Pod>());
    for (int i = 0; i < kPairs; ++i) {
      Pod automatic = GuaranteedPod(absl::StrCat("automatic-", burst, "-", i), "2");
      automatic.patch = ModelPod("").patch;
      automatic.containers[0].name =
          automatic.name;  // The fake runtime names a container by its id.
      const std::string written = absl::StrCat("written-", burst, "-", i);
      list["items"].push_back(ToJson(Claim{.name = written, .requests = {{.cpus = 3}}}));
      for (const Json& pod : Json(ToJson({automatic, ModelPod(written)})["items"]))
        list["items"].push_back(pod);
    }
    cluster.TryKubectl({"create", "--validate=false", "--filename=-"}, Dump(list)).Checked();
    std::map<std::string, Json> started;  // With its claim, if it has one.
    Await("every pod to be scheduled", [&] {
      StartScheduled(cluster, node, started);
      return started.size() == size_t{2} * kPairs;
    });
    for (const auto& [name, claim] : started) {
      if (!claim.is_null()) continue;
      CHECK(Settled(2, [&, id = name] {
              return testing::Cpus(node.runtime().Inspect(id).stored_cpus).size();
            }) == 2);
    }
    cluster.Kubectl({"delete", "--raw", "/api/v1/namespaces/" + cluster.name() + "/pods"});
    for (const auto& [name, claim] : started)
      claim.is_null() ? node.runtime().Remove(name) : node.Unprepare(claim);
    cluster.Kubectl({"delete", "resourceclaims", "--all"});
    Await("the machine to be free", [&] { return node.Capacities()["cpudevmachine"] == 47; });
  }
}

}  // namespace
}  // namespace dra_cpu::e2e
