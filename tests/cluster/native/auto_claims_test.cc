#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/cluster/native/model_node.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

Container Guaranteed(const std::string& name, const std::string& cpus) {
  return {.name = name,
          .claims = Words(),
          .cpu_limit = cpus,
          .patch = R"({"resources": {"limits": {"memory": "64Mi"}}})"};
}

Container GuaranteedSidecar(const std::string& name, const std::string& cpus) {
  Container container = Guaranteed(name, cpus);
  container.patch = R"({"restartPolicy": "Always", "resources": {"limits": {"memory": "64Mi"}}})";
  return container;
}

Json PodObject(const Pod& pod, const std::string& annotation = "") {
  Json object = ToJson(std::vector{pod})["items"].back();
  if (!annotation.empty()) object["metadata"]["annotations"]["dra.cpu/exclusive"] = annotation;
  return object;
}

// A controller of one such pod, with the pod's name.
Json ControllerOf(const std::string& kind, const Pod& pod) {
  Json object = PodObject(pod);
  const Json labels = {{"app", pod.name}};
  Json spec = {{"template", {{"metadata", {{"labels", labels}}}, {"spec", object["spec"]}}}};
  if (kind == "Job") {
    spec["template"]["spec"]["restartPolicy"] = "Never";
  } else {
    spec["selector"]["matchLabels"] = labels;
  }
  object.update(
      {{"apiVersion", kind == "Job" ? "batch/v1" : "apps/v1"}, {"kind", kind}, {"spec", spec}});
  return object;
}

// The sizes of each container's automatic claims once the pod is admitted, as in "init=2+1 app=2".
std::string AdmittedSizes(const Namespace& space, const Json& pod) {
  const Json stored = JsonOf(
      space.TryKubectl({"create", "--dry-run=server", "--output=json", "--filename=-"}, Dump(pod))
          .Checked());
  Words containers;
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : At(stored, "spec", list)) {
      Words sizes;
      for (const Json& use : At(container, "resources", "claims")) {
        const std::string name = TextAt(use, "name");
        if (name.starts_with(kAutoClaimName)) sizes.push_back(name.substr(name.rfind('-') + 1));
      }
      if (!sizes.empty())
        containers.push_back(TextAt(container, "name") + "=" + absl::StrJoin(sizes, "+"));
    }
  }
  return absl::StrJoin(containers, " ");
}

Pod OneWholeCpu(const std::string& name) {
  return {.name = name, .containers = {Guaranteed("app", "1")}};
}

void AwaitAutoClaims(const Namespace& space) {
  Await("automatic claims", [&] {
    Json claim = ToJson(Claim{});
    claim["metadata"]["annotations"]["resource.kubernetes.io/pod-claim-name"] = "dra-cpu-auto-0-77";
    const Output sized =
        space.TryKubectl({"create", "--dry-run=server", "-o=json", "--filename=-"}, Dump(claim));
    return absl::StrContains(sized.out, R"("77")") &&
           AdmittedSizes(space, PodObject(OneWholeCpu("probe"))) == "app=1";
  });
}

Words AutoClaimsIn(const Namespace& space) {
  return {"autoClaims.enabled=true", "autoClaims.namespaces={" + space.name() + "}"};
}

// The name of the one pod of a controller from ControllerOf().
std::string AwaitPodOf(const Namespace& space, const std::string& controller) {
  std::string name;
  Await("the pod of " + controller, [&] {
    name = space.Kubectl(
        {"get", "pods", "--selector=app=" + controller, "-o=jsonpath={.items[*].metadata.name}"});
    return !name.empty();
  });
  return name;
}

TEST_CASE("Admission gives claims to just the containers that the static policy would pin",
          "[api]") {
  Cluster cluster;
  cluster.driver().Upgrade(AutoClaimsIn(cluster));
  AwaitAutoClaims(cluster);
  const auto sizes = [&](Pod pod, const std::string& annotation = "") {
    pod.name = "pod";
    return AdmittedSizes(cluster, PodObject(pod, annotation));
  };
  const std::vector<Container> three = {Guaranteed("a", "2000m"), Guaranteed("b", "1500m"),
                                        Guaranteed("c", "3")};
  CHECK(sizes({.containers = three}) == "a=2 c=3");
  CHECK(sizes({.init_containers = {Guaranteed("small", "1"), GuaranteedSidecar("side", "1"),
                                   Guaranteed("part", "100m")},
               .containers = three}) == "small=2+3+1 side=1 a=2 c=3");
  CHECK(sizes({.init_containers = {GuaranteedSidecar("early", "1"), Guaranteed("init", "4"),
                                   GuaranteedSidecar("late", "1")},
               .containers = {Guaranteed("a", "2")}}) == "early=1 init=2+1+1 late=1 a=2");
  CHECK(sizes({.init_containers = {Guaranteed("large", "9")}, .containers = three}) ==
        "large=2+3+4 a=2 c=3");
  CHECK(sizes({.containers = three}, "false") == "");

  const Pod burstable{.containers = {Guaranteed("a", "2"), {.name = "b", .cpu_request = "1"}}};
  CHECK(sizes(burstable) == "");
  CHECK(sizes(burstable, "true") == "a=2 b=1");
  CHECK(sizes({.init_containers = {{.name = "unlimited"}}, .containers = three}) == "");
  CHECK(sizes({.shared_claims = {"own"}, .containers = three}) == "");
  CHECK(sizes({.shared_claims = {"gpu"}, .containers = three}, "true") == "a=2 c=3");
  CHECK(sizes({.containers = three, .patch = R"({"nodeName": "test-node"})"}, "true") == "");
  CHECK(sizes({.containers = three, .patch = R"({"resources": {"limits": {"cpu": 8}}})"}) == "");

  INFO("a copy of an admitted pod, with another size");
  Json copy = PodObject({.name = "pod", .containers = {Guaranteed("a", "4")}});
  copy["spec"]["resourceClaims"] =
      JsonOf(R"([{"name": "dra-cpu-auto-0-2", "resourceClaimTemplateName": "dra-cpu-auto"}])");
  copy["spec"]["containers"][0]["resources"]["claims"] =
      JsonOf(R"([{"name": "dra-cpu-auto-0-2"}])");
  CHECK(AdmittedSizes(cluster, copy) == "a=4");

  INFO("a pod's own claims stay as they are");
  const Json stored = JsonOf(
      cluster
          .TryKubectl(
              {"create", "--dry-run=server", "--output=json", "--filename=-"},
              Dump(PodObject({.name = "pod",
                              .shared_claims = {"gpu"},
                              .containers = {{.claims = Words{"gpu/one"}, .cpu_request = "2"}}},
                             "true")))
          .Checked());
  CHECK(At(stored, "spec", "resourceClaims") == JsonOf(R"([
    {"name": "gpu", "resourceClaimName": "gpu"},
    {"name": "dra-cpu-auto-0-2", "resourceClaimTemplateName": "dra-cpu-auto"}])"));
  CHECK(At(At(stored, "spec", "containers").front(), "resources", "claims") ==
        JsonOf(R"([{"name": "gpu", "request": "one"}, {"name": "dra-cpu-auto-0-2"}])"));

  INFO("a template cannot change in place");
  CHECK_THROWS_WITH(
      cluster.driver().Upgrade(AutoClaimsIn(cluster) + Words{"autoClaims.class=numa.dra.cpu"}),
      Contains("delete resourceclaimtemplate dra-cpu-auto"));

  INFO("no pod gets a claim while the CPUs are given back");
  cluster.driver().UpgradeWithoutWaiting(AutoClaimsIn(cluster) +
                                         Words{"uninstall.releaseCPUs=true"});
  CHECK(Settled(std::string(), [&] { return sizes({.containers = three}); }) == "");
}

TEST_CASE("The pods of every kind of controller are allocated the CPUs that they request",
          "[api]") {
  Cluster cluster;
  cluster.driver().Upgrade(AutoClaimsIn(cluster));
  AwaitAutoClaims(cluster);
  ModelNode node(cluster.rig(), kSixteenCpus);
  cluster.Kubectl(
      {"patch", "node", kModelNodeName, "--subresource=status", "--type=merge",
       R"(--patch={"status": {"allocatable": {"cpu": 16, "memory": "8Gi", "pods": 9}}})"});
  node.AwaitReady();
  int cpus = 0;
  for (const std::string kind : {"Deployment", "StatefulSet", "Job", "DaemonSet"}) {
    CAPTURE(kind);
    const std::string size = std::to_string(++cpus);
    const Pod pod{
        .name = "of" + size, .containers = {Guaranteed("app", size)}, .patch = ModelPod("").patch};
    cluster.Apply(ControllerOf(kind, pod));
    const std::string name = AwaitPodOf(cluster, pod.name);
    cluster.Kubectl({"wait", "--for=condition=PodScheduled", "--timeout=2m", "pod/" + name});
    const Json claim = cluster.ClaimOf(name, "dra-cpu-auto-0-" + size);
    CHECK(Consumed(claim) ==
          std::map<std::string, int>{{"budgetmachine", cpus}, {"cpudevmachine", cpus}});
    CHECK(testing::Must(node.Prepare(claim)).size() == cpus);
  }
  cluster.Kubectl({"delete", "deployments,statefulsets,jobs,daemonsets", "--all"});
}

TEST_CASE("explain says why a Guaranteed pod is not pinned, and what its namespace lacks") {
  Cluster cluster;
  const auto explain = [&](const std::string& name, Pod pod, const std::string& annotation = "") {
    pod.name = name;
    if (pod.patch.empty()) pod.patch = R"({"nodeSelector": {"no": "node"}})";
    cluster.Apply(PodObject(pod, annotation));
    return cluster.Explain(name);
  };
  CHECK_THAT(explain("early", OneWholeCpu("")), Contains("automatic claims are off"));
  cluster.driver().Upgrade({"autoClaims.enabled=true"});
  CHECK_THAT(cluster.Explain("early"),
             Contains("lacks the label dra.cpu/auto=true") &&
                 Contains("lacks the ResourceClaimTemplate dra-cpu-auto"));
  cluster.Kubectl({"label", "namespace", cluster.name(), "dra.cpu/auto=true"});
  AwaitAutoClaims(cluster);

  Container init = Guaranteed("init", "1");
  init.command = {"sh", "-c", "grep Cpus_allowed_list /proc/1/status"};
  cluster.Apply(PodObject(
      {.name = "pinned", .init_containers = {init}, .containers = {Guaranteed("app", "1")}}));
  CHECK_THAT(cluster.Explain("pinned"), Contains("apply manifests/examples/auto-template.yaml"));
  cluster.Kubectl({"apply", "--filename", SourcePath("manifests/examples/auto-template.yaml")});
  cluster.AwaitRunning({"pinned"});
  REQUIRE(cluster.Ledger().size() == 1);
  const CpuSet held = cluster.Ledger().begin()->second->cpus();
  CHECK(cluster.CpusOf("pinned") == held);
  CHECK(cluster.Kubectl({"logs", "pinned", "--container=init"}) ==
        absl::StrCat("Cpus_allowed_list:\t", held.ToString(), "\n"));
  CHECK_THAT(cluster.Explain("pinned"), !Contains("Why:"));

  CHECK_THAT(cluster.Explain("early"),
             Contains("created before its namespace had automatic claims"));
  CHECK_THAT(explain("out", OneWholeCpu(""), "false"), Contains("opts it out"));
  CHECK_THAT(explain("part", {.containers = {Guaranteed("app", "1500m")}}),
             Contains("requests 1500m"));
  CHECK_THAT(
      explain("bound", {.containers = {Guaranteed("app", "1")},
                        .patch = R"({"nodeName": "absent", "terminationGracePeriodSeconds": 0})"}),
      Contains("it names its node"));
  CHECK_THAT(cluster.rig()
                 .Exec({BuildDir() / "plugin/kubectl-dra_cpu", "explain", "bound", "--namespace",
                        cluster.name()})
                 .out,
             Contains("it names its node"));
  cluster.Create(Claim{.name = "gpu", .requests = {{.device_class = "gpu", .cpus = 0}}});
  CHECK_THAT(explain("gpu", {.shared_claims = {"gpu"}, .containers = {Guaranteed("app", "1")}}),
             Contains("it has claims of its own"));
}

TEST_CASE("From the static policy: install, switch the kubelet, and an unmodified pod is pinned") {
  Cluster cluster;
  const Rig& rig = cluster.rig();
  const std::string settings = rig.Shell("cat /run/rig/kubelet.yaml");
  const auto switch_kubelet = [&rig, settings](const std::string& more) {
    rig.Stop("kubelet");
    rig.Shell(
        absl::StrCat("rm /var/lib/kubelet/cpu_manager_state; cat >/run/rig/kubelet.yaml <<'END'\n",
                     settings, more, "\nEND"));
    rig.Start("kubelet");
  };
  const auto start_pod = [&] {
    const std::string name = AwaitPodOf(cluster, "db");
    cluster.AwaitRunning({name});
    return name;
  };
  cluster.driver().UpgradeWithoutWaiting({"nodeSelector.no=node"});
  Await("the daemon to go", [&] { return cluster.driver().GetPod().is_null(); });
  cluster.Defer([&rig, settings, switch_kubelet] {
    if (rig.Shell("cat /run/rig/kubelet.yaml") != settings) switch_kubelet("");
    rig.Kubectl({"uncordon", kNodeName});
  });
  switch_kubelet("cpuManagerPolicy: static\nkubeReserved: {cpu: 100m}");
  cluster.Apply(ControllerOf("Deployment", OneWholeCpu("db")));
  CHECK(cluster.CpusOf(start_pod()).size() == 1);

  cluster.driver().UpgradeWithoutWaiting(AutoClaimsIn(cluster));
  AwaitAutoClaims(cluster);
  rig.Kubectl({"drain", kNodeName, "--ignore-daemonsets"});
  switch_kubelet("");
  rig.Kubectl({"uncordon", kNodeName});

  const CpuSet held = cluster.CpusOf(start_pod());
  CHECK(held.size() == 1);
  cluster.Start(Pod{.name = "plain"});
  CHECK(cluster.CpusOf("plain") == cluster.Online() - held);
  cluster.Kubectl({"delete", "deployment/db", "--cascade=foreground"});
}

}  // namespace
}  // namespace dra_cpu::e2e
