#include <yaml-cpp/yaml.h>

#include "absl/strings/substitute.h"
#include "driver/config/config.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

// Renders the chart without asking the cluster anything.
Output Render(const Words& options, const std::string& kubernetes = "1.34.3") {
  return Rig::Current().Exec(Words{"helm", "template", "dra-cpu", SourcePath("manifests/chart"),
                                   "--kube-version", kubernetes} +
                             options);
}

std::string ServingPolicies(const std::string& version) {
  return "--api-versions=admissionregistration.k8s.io/" + version + "/MutatingAdmissionPolicy";
}

// The objects of one kind in rendered text.
std::vector<YAML::Node> ObjectsOf(const std::string& text, const std::string& kind) {
  std::vector<YAML::Node> objects;
  for (const YAML::Node& object : YAML::LoadAll(text)) {
    if (object["kind"].as<std::string>("") == kind) objects.push_back(object);
  }
  return objects;
}

TEST_CASE("The chart installs the policies that the cluster can take and needs", "[api]") {
  const auto policy = [](const std::string& version) {
    return Contains("k8s.io/" + version + "\nkind: MutatingAdmissionPolicy\n");
  };
  const auto guard = Contains("name: count.dra.cpu");
  const auto warning = Contains("WARNING: budgets are off");
  for (const std::string version : {"v1beta1", "v1"}) {
    CHECK_THAT(Render({ServingPolicies(version)}).Checked(), policy(version) && !warning);
  }
  CHECK_THAT(Render({}).Checked(), guard && warning && !Contains("MutatingAdmission"));
  CHECK_THAT(Render({}, "1.35.6").Checked(), !guard);
  CHECK_THAT(Render({}, "1.36.0").Checked(), policy("v1"));
  CHECK_THAT(Render({}, "1.36.3").Checked(), policy("v1") && !guard);
  CHECK_THAT(Render({ServingPolicies("v1")}, "1.36.0").Checked(), !guard);
  CHECK_THAT(Render({ServingPolicies("v1beta1")}, "1.36.3").Checked(), policy("v1"));
  // A full list of APIs is believed, as from a server that emulates an older version.
  CHECK_THAT(Render({"--api-versions=apps/v1/DaemonSet"}, "1.36.3").Checked(),
             !Contains("MutatingAdmission"));
  CHECK_THAT(Render({"--set=budgets.enabled=true"}).err,
             Contains("--feature-gates") && Contains("k8s.io/v1beta1/MutatingAdmissionPolicy"));
  CHECK_THAT(Render({ServingPolicies("v1"), "--set=deviceClasses.create=false"}).Checked(),
             !Contains("kind: DeviceClass") && !Contains("MutatingAdmission") &&
                 !Contains("mistakes.dra.cpu"));

  INFO("with no version given, the cluster may be 1.34");
  const Words untold = {"helm", "template", SourcePath("manifests/chart")};
  CHECK_THAT(Rig::Current().Exec(untold).Checked(), guard);
  CHECK_THAT(Rig::Current().Exec(untold + Words{ServingPolicies("v1beta1")}).Checked(),
             guard && policy("v1beta1"));
}

TEST_CASE("The chart takes a digest, more variables, and labels for everything", "[api]") {
  const std::string digest = "sha256:" + std::string(64, 'a');
  const std::string text =
      Render({ServingPolicies("v1"), "--set=image.digest=" + digest,
              "--set=commonLabels.team=infra,commonLabels.app\\.kubernetes\\.io/name=other",
              "--set=extraEnv[0].name=TZ,extraEnv[0].value=UTC",
              "--set=quota.enabled=true,autoClaims.enabled=true,openshift.grantSCC=true",
              "--set=podMonitor.enabled=true,alerts.enabled=true,dashboard.enabled=true"})
          .Checked();
  CHECK_THAT(text, Contains("\"localhost/dra-cpu@" + digest) &&
                       Contains(R"({"name":"TZ","value":"UTC"})"));
  const auto check_labels = [](const YAML::Node& object) {
    CHECK(object["metadata"]["labels"]["team"].as<std::string>("") == "infra");
    CHECK(object["metadata"]["labels"]["app.kubernetes.io/name"].as<std::string>("") == "dra-cpu");
  };
  for (const YAML::Node& object : YAML::LoadAll(text)) {
    CAPTURE(object["kind"].as<std::string>());
    check_labels(object);
    if (object["kind"].as<std::string>() == "DaemonSet") check_labels(object["spec"]["template"]);
  }
  CHECK_THAT(Render({"--set=image.digest=abc"}).err, Contains("digest"));
  CHECK_THAT(Render({"--set=extraEnv[0].name=DRA_CPU_CONFIG"}).err, Contains("its other values"));
}

TEST_CASE("A class that may lead to dra-driver-cpu's nodes is not charged to budgets", "[api]") {
  const auto charged = Contains("^dra[.]cpu$");
  const auto seeing_cluster = [](const Words& options) {
    return Rig::Current().Helm(Words{"template", "dra-cpu", SourcePath("manifests/chart"),
                                     "--namespace=kube-system", "--dry-run=server",
                                     ServingPolicies("v1")} +
                               options);
  };
  CHECK_THAT(seeing_cluster({}), charged);
  CHECK_THAT(seeing_cluster({"--set=deviceClasses.createDefault=false"}),
             !charged && !Contains("name: dra.cpu\n") && Contains("name: numa.dra.cpu\n"));
  CHECK_THAT(Render({ServingPolicies("v1")}).Checked(), !charged);
  for (const std::string value : {"budgets.chargeDefaultClass=true", "quota.enabled=true"}) {
    CHECK_THAT(Render({ServingPolicies("v1"), "--set=" + value}).Checked(), charged);
  }
}

TEST_CASE("With one level the chart turns budgets off, with their policy", "[api]") {
  const auto render = [](const std::string& values) {
    return Render({ServingPolicies("v1"), "--set=" + values});
  };
  const auto policy = Contains("name: budget.dra.cpu");
  const auto no_slice = Contains("budgets: false");
  for (const char* values : {"driverConfig.levels={numa}", "driverConfig.allocator=external",
                             "driverConfig.budgets=false"}) {
    CHECK_THAT(render(values).Checked(), !policy && no_slice);
  }
  for (const char* values :
       {"driverConfig.levels={numa,socket}", "driverConfig.levels={numa},budgets.enabled=true"}) {
    CHECK_THAT(render(values).Checked(), policy && !no_slice);
  }
  // Another release's policy still charges the claims for these nodes.
  CHECK_THAT(render("driverConfig.levels={numa},deviceClasses.create=false").Checked(), !no_slice);
  CHECK_THAT(render("driverConfig.budgets=false,budgets.enabled=true").err,
             Contains("Remove one of them"));
}

TEST_CASE("Pools share the release's policies, and contradictions among them are refused",
          "[api]") {
  const auto render = [](const std::string& values) {
    return Rig::Current().Exec({"helm", "template", "dra-cpu", SourcePath("manifests/chart"),
                                "--values=-", "--kube-version=1.34.3", ServingPolicies("v1")},
                               {.input = values});
  };
  const std::string one_level =
      "driverConfig: {levels: [numa]}\npools:\n- {name: a, nodeSelector: {p: a}}\n";
  CHECK_THAT(render(one_level).Checked(),
             !Contains("name: budget.dra.cpu") && Contains("name: dra-cpu-a\n"));
  CHECK_THAT(render(one_level + "- {name: b, driverConfig: {levels: [numa, socket]}}").Checked(),
             Contains("name: budget.dra.cpu") && !Contains("budgets: false"));
  const std::map<std::string, std::string> refusals = {
      {"pools: [{name: a, nodeSelector: {p: a}}, {name: a}]", "a is listed twice"},
      {"pools: [{name: all}, {name: b, nodeSelector: {p: b}}]", "every node of b also matches all"},
      {"pools: [{name: a, nodeSelector: {p: a}, driverConfig: {budgets: false}}]", "another pool"},
      {"pools: [{name: a, driverConfig: {wholecores: true}}]", "did you mean wholeCores?"},
      {"pools: [{name: a, driverConfig: {placement: tight}}]", "placement"},
      {"pools: [{name: a, driverConfig: {autoClaims: {enabled: true, cpuConfig: {cpuset: 1}}}}]",
       "cpuConfig.cpuset is unknown"},
      {"autoClaims: {enabled: true, class: quiet.numa.dra.cpu}", "tuning.enabled=true"},
      {"autoClaims: {enabled: true, cpuConfig: {quiet: true}}", "tuning.enabled=true"},
      {"autoClaims: {enabled: true, cpuConfig: {core: whole}}", "cpuConfig.core is unknown"},
      {"autoClaims: {enabled: true, cpuConfig: {cores: full}}", "use any or whole"},
      {"{quota: {enabled: true}, deviceClasses: {create: false}}", "which owns the policies"}};
  for (const auto& [values, advice] : refusals) CHECK_THAT(render(values).err, Contains(advice));
  CHECK(render("{tuning: {enabled: true}, autoClaims: {enabled: true, class: dra.cpu, "
               "cpuConfig: {quiet: true, cores: ' Whole', align: false, cache: null}}}")
            .ok());
  std::string many = "pools:\n";
  for (int i = 0; i < 9; ++i) {
    many += absl::Substitute("- {name: p$0, nodeSelector: {type: t$0, team: x$0}}\n", i);
  }
  CHECK_THAT(render(many).err, Contains("Select each pool by one label"));
  CHECK_THAT(Render({"--set=quota.enabled=true"}).err, Contains("--feature-gates"));
}

TEST_CASE("Automatic claims need no mutating policy, and can differ between pools", "[api]") {
  const std::string text = Render({"--set=autoClaims.enabled=true,autoClaims.namespaces={*}",
                                   "--set=pools[0].name=a,pools[0].nodeSelector.p=a,pools[0]."
                                   "driverConfig.autoClaims.class=numa.dra.cpu",
                                   "--set=pools[1].name=b,pools[1].nodeSelector.p=b,pools[1]."
                                   "driverConfig.autoClaims.enabled=false"})
                               .Checked();
  CHECK_THAT(
      text, !Contains("kind: MutatingAdmissionPolicy") && !Contains("kind: ResourceClaimTemplate"));
  const testing::TempDir dir;
  Words classes;
  for (const YAML::Node& object : YAML::LoadAll(text)) {
    if (object["kind"].Scalar() != "DaemonSet") continue;
    const YAML::Node file = object["spec"]["template"]["metadata"]["annotations"]["dra.cpu/config"];
    const AutoClaimsConfig config =
        OrThrow(LoadConfig(testing::WriteText(dir / "config", file.Scalar()))).auto_claims;
    classes.push_back(config.enabled && config.namespaces.contains("*") ? config.device_class
                                                                        : "off");
  }
  CHECK(classes == Words{kNumaClass, "off", kMachineClass});
}

TEST_CASE("Each of dra-driver-cpu's values works, or names its equivalent", "[api]") {
  CHECK_THAT(Render({"--set=args.reservedCPUs=0,args.cpuDeviceMode=grouped,args.groupBy=numanode"})
                 .Checked(),
             Contains("reservedCPUs: 0"));
  CHECK_THAT(Render({"--set=args.groupBy=socket"}).Checked(), Contains("groupBy: socket"));
  CHECK_THAT(Render({"--set=args.logLevel=6"}).Checked(), Contains("- -v"));
  const std::map<std::string, std::string> refusals = {
      {"args.cpuDeviceMode=individual", "cpuConfig.cpuset"},
      {"args.groupBy=socket,driverConfig.groupBy=numanode", "one setting"},
      {"driverConfig.groupBy=machine", "machine.dra.cpu"},
      {"args.hostnameOverride=other", "spec.nodeName"},
      {"args.reservedCPUs=0,driverConfig.reservedCPUs=1", "one setting"},
      {"sysfsOverlay.file=text", "--host-root"},
      {"driverConfig.fullPhysicalCPUsOnly=true", "wholeCores"},
      {"deviceClass.create=false", "deviceClasses.create"},
      {"args.unheardOf=1", "unheardOf"}};
  for (const auto& [value, equivalent] : refusals) {
    CHECK_THAT(Render({"--set=" + value}).err, Contains(equivalent));
  }
}

TEST_CASE("dra-driver-cpu's default values are accepted, and extra volumes are mounted", "[api]") {
  const std::string objects =
      Render({"--values", SourcePath("tests/cluster/native/former_chart/values.yaml"),
              "--set=deviceClass.create=true",
              R"(--set-json=extraVolumes=[{"name": "x", "emptyDir": {}}])",
              R"(--set-json=extraVolumeMounts=[{"name": "x", "mountPath": "/extra"}])"})
          .Checked();
  CHECK_THAT(objects, Contains(R"("mountPath":"/extra")"));
  // The server refuses a mount that has no volume.
  CHECK_NOTHROW(
      Rig::Current().Kubectl({"apply", "--dry-run=server", "--filename=-"}, {.input = objects}));
}

TEST_CASE("The SCC is granted on request, to the daemon's account", "[api]") {
  CHECK_THAT(Render({}).Checked(), !Contains("system:openshift"));
  CHECK_THAT(
      Render({"--set=openshift.grantSCC=true"}).Checked(),
      Contains("system:openshift:scc:privileged") && Contains("serviceAccountName: dra-cpu"));
}

TEST_CASE("Only tuning takes the daemon out of its AppArmor profile", "[api]") {
  CHECK_THAT(Render({}).Checked(), !Contains("appArmor"));
  const YAML::Node pod = ObjectsOf(Render({"--set=tuning.enabled=true"}).Checked(), "DaemonSet")
                             .at(0)["spec"]["template"]["spec"];
  CHECK(pod["containers"][0]["securityContext"]["appArmorProfile"]["type"].as<std::string>("") ==
        "Unconfined");
}

TEST_CASE("Releasing the CPUs changes objects, and neither adds nor removes one", "[api]") {
  const Words values = {ServingPolicies("v1"), "--set=autoClaims.enabled=true,quota.enabled=true",
                        "--set=pools[0].name=a,pools[0].nodeSelector.p=a",
                        "--set=pools[0].driverConfig.pinning=off"};
  const auto identities = [](const std::string& text) {
    Words found;
    for (const YAML::Node& object : YAML::LoadAll(text)) {
      found.push_back(object["kind"].Scalar() + "/" + object["metadata"]["name"].Scalar());
      if (found.back().starts_with("DaemonSet/")) {
        found.push_back(YAML::Dump(object["spec"]["selector"]));
      }
    }
    return found;
  };
  const std::string running = Render(values).Checked();
  const std::string releasing =
      Render(values + Words{"--set=uninstall.releaseCPUs=true"}).Checked();
  CHECK(identities(releasing) == identities(running));
  CHECK_THAT(running, !Contains("--release"));
  const std::vector<YAML::Node> daemons = ObjectsOf(releasing, "DaemonSet");
  CHECK(daemons.size() == 2);
  for (const YAML::Node& daemon : daemons) {
    CHECK(daemon["spec"]["updateStrategy"]["rollingUpdate"]["maxSurge"].as<int>() == 0);
    CHECK_THAT(daemon["spec"]["template"]["spec"]["containers"][0]["args"].as<Words>(),
               Catch::Contains(Words{"run", "--release"}));
  }
  CHECK(Render(values + Words{"--set=uninstall.releaseCPUs=true,uninstall.nodes={a}"}).Checked() ==
        releasing);
}

TEST_CASE("A value means the same as a string, a number or a boolean", "[api]") {
  const auto render = [](const std::string& flag, const std::string& values) {
    return Render({ServingPolicies("v1"), flag + "=" + values});
  };
  const std::string others =
      "healthzPort=9090,maxUnavailable=2,maxSurge=3,podLabels.a=1,podAnnotations.b=true,"
      "commonLabels.c=20261225,nodeSelector.d=true,pools[0].name=p,pools[0].nodeSelector.e=7,"
      "serviceAccount.annotations.f=1,extraEnv[0].name=G,extraEnv[0].value=4,enabled=true";
  for (const std::string word : {"true", "false"}) {
    std::string values = others;
    for (const char* key :
         {"verbose", "hostNetwork", "deviceClasses.create", "deviceClasses.createDefault",
          "autoClaims.enabled", "quota.enabled", "uninstall.releaseCPUs", "podMonitor.enabled",
          "alerts.enabled", "dashboard.enabled", "rbac.create", "rbac.viewer", "openshift.grantSCC",
          "reschedule.enabled", "tuning.enabled", "tuning.kernelThreads", "budgets.enabled"}) {
      values += absl::Substitute(",$0=$1", key, word);
    }
    CHECK(render("--set", values).Checked() == render("--set-string", values).Checked());
  }
  const std::string objects = Render({"--set=imagePullSecrets={key}," + others}).Checked();
  CHECK_THAT(objects, Contains(R"(imagePullSecrets: [{"name":"key"}])"));
  CHECK_NOTHROW(
      Rig::Current().Kubectl({"apply", "--dry-run=server", "--filename=-"}, {.input = objects}));
  CHECK_THAT(render("--set-string", "healthzPort=80").err, Contains("from 1024 to 65535"));
  CHECK_THAT(render("--set", "quota.enabled=maybe").err, Contains("quota"));
  CHECK_THAT(render("--set", "enabled=false").err, Contains("condition: dra-cpu.enabled"));
}

TEST_CASE("The chart works as a dependency, with a condition and an alias", "[api]") {
  const testing::TempDir parent;
  testing::WriteText(parent / "Chart.yaml", R"({apiVersion: v2, name: parent, version: 1.0.0,
    dependencies: [{name: dra-cpu, version: "*", alias: draCpu, condition: draCpu.enabled}]})");
  testing::WriteText(parent / "values.yaml", R"(
    global: {team: infra}
    draCpu: {enabled: true, x-labels: &labels {build: 20261225}, podLabels: *labels})");
  std::filesystem::create_directory(parent / "charts");
  std::filesystem::copy(SourcePath("manifests/chart"), parent / "charts/dra-cpu",
                        std::filesystem::copy_options::recursive);
  const Words render = {"template", "site", parent.path(), "--kube-version=1.34.3"};
  CHECK_THAT(Rig::Current().Helm(render),
             Contains("name: site-dracpu\n") && Contains(R"(build: "20261225")"));
  CHECK_THAT(Rig::Current().Helm(render + Words{"--set=draCpu.enabled=false"}), !Contains("kind:"));
}

TEST_CASE("Values files work as people write them, or say what is wrong", "[api]") {
  const testing::TempDir dir;
  const auto render = [&](const std::string& text) {
    return Render({"--values", testing::WriteText(dir / "values.yaml", text)});
  };
  CHECK_THAT(render("driverConfig:\nargs:\npodLabels:\nserviceAccount:\nalerts:\n").Checked(),
             Contains("kind: DaemonSet"));
  CHECK_THAT(render("image: {tag: 20261225}").Checked(), Contains("dra-cpu:20261225\""));
  CHECK_THAT(
      render(R"(driverConfig: {wholeCores: "true", pinning: "", allocator: cpumanager})").Checked(),
      Contains(R"(wholeCores: "true")"));
  CHECK(render("driverConfig: {reservedCPUs: '0, 09-10', sharedCPUs: [8, 11-11]}").ok());
  const std::map<std::string, std::string> refusals = {
      {"driverConfig: {reservedCpus: 1}", "did you mean reservedCPUs?"},
      {"driverConfig: {reservedCPUs: 0 1}", "reservedCPUs"},
      {"driverConfig: {memoryNodes: {2: hbm}}", "soft-reserved"},
      {"driverConfig: {reservedCPUs: 3-1}", "reservedCPUs: the range 3-1 runs backwards"},
      {"driverConfig: {sharedCPUs: [0, 10 - 9]}", "sharedCPUs: the range 10 - 9 runs backwards"},
      {"driverConfig: {reservedCPUs: '0,4-6', sharedCPUs: [1, 6-7]}", "both hold CPU 6"},
      {"{args: {reservedCPUs: 0}, driverConfig: {sharedCPUs: 0}}", "args.reservedCPUs and"},
      {"driverConfig: {reservedCPUs: 0-1048576}", "above the highest CPU id"},
      {"driverConfig: {reservedCPUs: 99999999999999999999999999}", "reservedCPUs"},
      {"driverConfig: {reservedCPUs: [[0]]}", "reservedCPUs"},
      {"driverConfig: {sharedCPUs: [0, null]}", "sharedCPUs"},
      {"driverConfig: {memoryNodes: {2: gpu, '02': cxl}}", "node 2 is listed twice"},
      {"driverConfig: {memoryNodes: {'2147483648': gpu}}", "not a NUMA node id"},
      {"driverConfig: {reservedCPUs: '1" + std::string(300'000, ' ') + "'}", "limit of 256 KiB"},
      {"budgets:", "budgets"}};
  for (const auto& [text, advice] : refusals) CHECK_THAT(render(text).err, Contains(advice));
}

TEST_CASE("A changed configuration rolls the daemon, and changes no claim's CPUs") {
  Cluster cluster;
  cluster.Start(PodWith("pinned", {}));
  const CpuSet held = cluster.CpusOf("pinned");
  const std::string before = TextAt(cluster.driver().GetPod(), "metadata", "uid");

  cluster.driver().Upgrade({"driverConfig.mixedSharedSet=floor"});
  CHECK(TextAt(cluster.driver().GetPod(), "metadata", "uid") != before);
  CHECK(cluster.CpusOf("pinned") == held);
}

TEST_CASE("The API server accepts every example", "[api]") {
  Cluster cluster;
  CHECK_THAT(cluster.Kubectl(
                 {"create", "--dry-run=server", "--filename", SourcePath("manifests/examples")}),
             Contains("pod/numa created") && Contains("pod/dpdk created"));
}

}  // namespace
}  // namespace dra_cpu::e2e
