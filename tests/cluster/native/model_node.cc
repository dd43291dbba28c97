#include "tests/cluster/native/model_node.h"

#include <unistd.h>

#include <iostream>

#include "absl/strings/str_cat.h"
#include "driver/base/quantity.h"
#include "driver/ledger/format.h"
#include "tests/cluster/harness/driver.h"

namespace dra_cpu::e2e {
namespace {

model::ObjectRef RefOf(const Json& object) {
  const Json& metadata = At(object, "metadata");
  return {TextAt(metadata, "namespace"), TextAt(metadata, "name"), TextAt(metadata, "uid")};
}

// On the rig's own loopback. An earlier daemon, even another program's, may still be closing its
// port.
std::string NextPort() {
  static int port = 10000 + getpid() % 2000 * 10;
  return std::to_string(port++);
}

std::string OnModelNode() {
  return absl::StrCat("--field-selector=spec.nodeName=", kModelNodeName);
}

}  // namespace

ModelNode::ModelNode(const Rig& rig, const testing::Shape& shape, const std::string& config)
    : rig_(rig),
      paths_{root_ / "host", root_ / "kubelet", root_ / "cdi", root_ / "nri.sock"},
      port_(NextPort()) {
  const Machine machine = testing::MakeMachine(shape);
  testing::WriteSysfs(machine, paths_.host_root);
  // Budgets count on claims that move, and nothing moves with `pinning: off`.
  runtime_.emplace(testing::FakeRuntimeOptions{paths_.nri_socket, machine.online});
  Register();
  daemon_.emplace(
      rig.Inside({BuildDir() / "dra-cpu", "run", "--node-name", kModelNodeName, "--config",
                  testing::WriteText(root_ / "config.yaml", config), "--host-root",
                  paths_.host_root, "--kubelet-root-dir", paths_.kubelet_root, "--cdi-dir",
                  paths_.cdi_dir, "--nri-socket", paths_.nri_socket, "--cri-socket",
                  root_ / "cri.sock", "--bind-address", "127.0.0.1:" + port_}),
      RunOptions{.timeout = seconds(1800)});
  if (!testing::Eventually([&] { return std::filesystem::exists(paths_.report_socket()); })) {
    throw std::runtime_error("the model node's daemon did not start:\n" + Logs());
  }
  kubelet_.emplace(paths_);
  kubelet_->NotifyRegistration("");
}

ModelNode::~ModelNode() {
  if (std::uncaught_exceptions() > 0) std::cerr << "The model node's log:\n" << Logs();
  daemon_.reset();
  rig_.Exec({"kubectl", "delete", "node", kModelNodeName});
  rig_.Exec({"kubectl", "delete", "resourceslices", OnModelNode()});
}

std::string ModelNode::Register() const {
  Json node = JsonOf(R"({"apiVersion": "v1", "kind": "Node",
    "spec": {"taints": [{"key": "model", "effect": "NoSchedule"}]},
    "status": {"capacity": {"pods": 500, "cpu": 1000, "memory": "1Ti"}}})");
  node["metadata"] = {{"name", kModelNodeName}, {"labels", {{"model", "true"}}}};
  return rig_.Kubectl({"create", "--filename=-", "--output=jsonpath={.metadata.uid}"},
                      {.input = Dump(node)});
}

void ModelNode::AwaitReady() const {
  Await("the model node's daemon", [&] { return Fetch("/readyz").ends_with("\nok\n"); });
}

std::string ModelNode::Fetch(const std::string& path) const {
  return rig_
      .Exec({"bash", "-c", R"(exec 3<>"/dev/tcp/127.0.0.1/$0"; cat >&3; cat <&3)", port_},
            {.input = "GET " + path + " HTTP/1.0\r\n\r\n"})
      .Checked();
}

Json ModelNode::Slices() const { return At(rig_.Get({"resourceslices", OnModelNode()}), "items"); }

std::map<std::string, int> ModelNode::Capacities() const { return CapacitiesOf(Slices()); }

absl::StatusOr<CpuSet> ModelNode::Prepare(const Json& claim) {
  const model::ObjectRef ref = RefOf(claim);
  const testing::PrepareResult result = kubelet_->Prepare({ref}).at(ref.uid);
  if (!result.ok()) return result.status();
  return OrThrow(ledger::ReadLedger(paths_.ledger())).at(ref.uid)->cpus();
}

void ModelNode::Unprepare(const Json& claim) { testing::Must(kubelet_->Unprepare(RefOf(claim))); }

Pod ModelPod(const std::string& name) {
  // With no grace period, a deleted pod goes without a kubelet's word.
  return {.name = name, .shared_claims = {name}, .patch = R"({"nodeSelector": {"model": "true"},
    "tolerations": [{"operator": "Exists"}], "terminationGracePeriodSeconds": 0})"};
}

Json Schedule(const Namespace& space, const std::string& name) {
  space.Create(ModelPod(name));
  space.Kubectl({"wait", "--for=condition=PodScheduled", "--timeout=2m", "pod/" + name});
  return space.Get({"resourceclaim", name});
}

std::map<std::string, int> Consumed(const Json& claim) {
  std::map<std::string, int> consumed;
  for (const Json& result : At(claim, "status", "allocation", "devices", "results")) {
    if (TextAt(result, "driver") != kDriverName) continue;
    const int64_t milli = OrThrow(MilliOf(At(result, "consumedCapacity", kCpuCapacity)));
    consumed[TextAt(result, "device")] += static_cast<int>(milli / 1000);
  }
  return consumed;
}

}  // namespace dra_cpu::e2e
