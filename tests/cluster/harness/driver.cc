#include "tests/cluster/harness/driver.h"

#include <algorithm>
#include <thread>

#include "absl/strings/str_cat.h"
#include "driver/base/names.h"
#include "driver/base/quantity.h"
#include "tests/cluster/harness/node.h"
#include "tests/cluster/harness/wait.h"

namespace dra_cpu::e2e {
namespace {

constexpr char kInNamespace[] = "--namespace=kube-system";
constexpr char kDaemonPods[] =
    "--selector=app.kubernetes.io/instance=dra-cpu,app.kubernetes.io/component=daemon";
constexpr char kContainer[] = "dra-cpu";

}  // namespace

Json Driver::GetPod() const {
  const Json list = rig_.Get({"pods", kInNamespace, kDaemonPods});
  const Json& pods = At(list, "items");
  const auto oldest = std::ranges::min_element(pods, {}, [](const Json& pod) {
    return std::pair(TextAt(pod, "metadata", "deletionTimestamp"),
                     TextAt(pod, "metadata", "creationTimestamp"));
  });
  return oldest == pods.end() ? Json() : *oldest;
}

std::string Driver::Logs() const {
  const Words logs = {"kubectl", "logs", kInNamespace, kDaemonPods, "--tail=-1"};
  return rig_.Exec(logs + Words{"--previous"}).out + rig_.Exec(logs).Checked();
}

Output Driver::Command(const Words& arguments) const {
  return rig_.Exec(Words{"kubectl", "exec", kInNamespace, "ds/dra-cpu", "--", "dra-cpu"} +
                   arguments);
}

Output Driver::Fetch(const std::string& path) const {
  return rig_.Exec({"kubectl", "get", "--request-timeout=10s", "--raw",
                    absl::StrCat("/api/v1/namespaces/kube-system/pods/",
                                 TextAt(GetPod(), "metadata", "name"), "/proxy", path)});
}

Output Driver::KubectlAsDaemon(const Words& arguments, const std::string& input) const {
  const std::string token =
      rig_.Kubectl({"create", "token", "dra-cpu", kInNamespace, "--bound-object-kind=Pod",
                    "--bound-object-name=" + TextAt(GetPod(), "metadata", "name")});
  return rig_.Exec(Words{"kubectl", "--kubeconfig=/dev/null", "--server=https://10.96.0.1",
                         "--certificate-authority=/run/rig/ca.crt", "--token=" + token} +
                       arguments,
                   {.input = input});
}

// Asks the daemon itself: the pod's condition lags by a probe period, in both directions.
void Driver::AwaitReady() const {
  Await("the daemon to be ready", [&] { return Fetch("/readyz").out == "ok\n"; });
}

void Driver::AwaitRollout() const {
  rig_.Kubectl({"rollout", "status", kInNamespace, "ds/dra-cpu"});
  Await("the old daemon to go",
        [&] { return At(rig_.Get({"pods", kInNamespace, kDaemonPods}), "items").size() == 1; });
  AwaitReady();
}

void Driver::DeletePod() const { rig_.Kubectl({"delete", "pods", kInNamespace, kDaemonPods}); }

void Driver::Restart() const {
  DeletePod();
  AwaitReady();
}

void Driver::Kill() const {
  const auto running = [&] { return RunningContainerId(GetPod(), kContainer); };
  Await("the daemon to run", [&] { return !running().empty(); });
  const std::string old = running();
  ShellAtContainer(rig_, old, "kill -KILL $pid");
  Await("a new daemon", [&] {
    Nudge(rig_, GetPod());
    const std::string id = running();
    return !id.empty() && id != old;
  });
  AwaitReady();
}

void Driver::UpgradeWithoutWaiting(const Words& values) {
  Words arguments = {"upgrade", "dra-cpu", SourcePath("manifests/chart"), kInNamespace,
                     "--reset-values"};
  for (const std::string& value : values) arguments.push_back("--set=" + value);
  values_ = values;
  rig_.Helm(arguments);
  upgraded_ = std::chrono::steady_clock::now();
}

void Driver::AwaitPolicies() const { std::this_thread::sleep_until(upgraded_ + seconds(4)); }

void Driver::Upgrade(const Words& values) {
  UpgradeWithoutWaiting(values);
  AwaitRollout();
}

Json Driver::Slices() const {
  return At(rig_.Get({"resourceslices", absl::StrCat("--field-selector=spec.driver=", kDriverName,
                                                     ",spec.nodeName=", kNodeName)}),
            "items");
}

std::map<std::string, int> Driver::Capacities() const { return CapacitiesOf(Slices()); }

std::map<std::string, int> CapacitiesOf(const Json& slices) {
  std::map<std::string, int> capacities;
  for (const Json& slice : slices) {
    for (const Json& device : At(slice, "spec", "devices")) {
      const int64_t milli = OrThrow(MilliOf(At(device, "capacity", kCpuCapacity, "value")));
      capacities[TextAt(device, "name")] = static_cast<int>(milli / 1000);
    }
  }
  return capacities;
}

}  // namespace dra_cpu::e2e
