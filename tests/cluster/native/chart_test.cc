#include "tests/cluster/harness/cluster.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::cluster {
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

TEST_CASE("The chart installs the policies that the cluster can take and needs", "[api]") {
  for (const std::string version : {"v1beta1", "v1"}) {
    CHECK_THAT(Render({ServingPolicies(version)}).Checked(),
               Contains("k8s.io/" + version + "\nkind: MutatingAdmissionPolicy\n"));
  }
  CHECK_THAT(Render({}).Checked(), Contains("count.dra.cpu") && !Contains("MutatingAdmission"));
  CHECK_THAT(Render({}, "1.35.0").Checked(), !Contains("count.dra.cpu"));
  CHECK_THAT(Render({"--set=budgets.enabled=true"}).err, Contains("--feature-gates"));
  CHECK_THAT(Render({ServingPolicies("v1"), "--set=deviceClasses.create=false"}).Checked(),
             !Contains("kind: DeviceClass") && !Contains("MutatingAdmission"));
}

TEST_CASE("A class that is left to dra-driver-cpu is not charged to budgets", "[api]") {
  const std::string charged = R"(["dra.cpu",)";
  CHECK_THAT(Render({ServingPolicies("v1")}).Checked(), Contains(charged));
  CHECK_THAT(
      Render({ServingPolicies("v1"), "--set=deviceClasses.createDefault=false"}).Checked(),
      !Contains(charged) && !Contains("name: dra.cpu\n") && Contains("name: numa.dra.cpu\n"));
}

TEST_CASE("Each of dra-driver-cpu's values works, or names its equivalent", "[api]") {
  CHECK_THAT(Render({"--set=args.reservedCPUs=0,args.cpuDeviceMode=grouped,args.groupBy=numanode"})
                 .Checked(),
             Contains("reservedCPUs: 0"));
  CHECK_THAT(Render({"--set=args.logLevel=6"}).Checked(), Contains("- -v"));
  const std::map<std::string, std::string> refusals = {
      {"args.cpuDeviceMode=individual", "cpuConfig.cpuset"},
      {"args.groupBy=socket", "socket.dra.cpu"},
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
  const std::map<std::string, std::string> refusals = {
      {"driverConfig: {reservedCpus: 1}", "did you mean reservedCPUs?"},
      {"driverConfig: {reservedCPUs: 0 1}", "reservedCPUs"},
      {"driverConfig: {memoryNodes: {2: hbm}}", "soft-reserved"},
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
}  // namespace dra_cpu::cluster
