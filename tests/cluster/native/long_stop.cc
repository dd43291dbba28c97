#include "tests/cluster/native/long_stop.h"

namespace dra_cpu::e2e {

LongStop::LongStop(Cluster& cluster, Cause cause, Pod pod) : cluster_(cluster), cause_(cause) {
  pod.name = "slow";
  pod.patch = R"({"terminationGracePeriodSeconds": 900, "restartPolicy": "Never"})";
  Container& stubborn = pod.containers[0];
  stubborn.command = {"sh", "-c",
                      "trap 'touch /tmp/told' TERM; until [ -e /tmp/go ]; do sleep 0.2; done"};
  if (cause == Cause::kLivenessProbe) {
    stubborn.patch = R"({"livenessProbe": {"exec": {"command": ["test", "!", "-e", "/tmp/sick"]},
                                           "periodSeconds": 1, "timeoutSeconds": 60, "failureThreshold": 1}})";
  } else if (cause == Cause::kFinishedJob) {
    stubborn.patch = R"({"restartPolicy": "Always"})";
    pod.init_containers = pod.containers;
    pod.containers = {
        {.name = "job", .command = {"sh", "-c", "until [ -e /tmp/done ]; do sleep 0.2; done"}}};
  }
  cluster.Start(pod);
  container_id_ = RunningContainerId(cluster.Get({"pod", "slow"}), "app");
  tmp_ = cluster.Inspect("slow", "printf /proc/$pid/root/tmp");
  cluster.Defer([&cluster, tmp = tmp_] { cluster.rig().TryShell("touch " + tmp + "/go"); });
}

void LongStop::Begin() const {
  if (cause_ == Cause::kDeletion) cluster_.Kubectl({"delete", "pod/slow", "--wait=false"});
  if (cause_ == Cause::kLivenessProbe) cluster_.rig().Shell("touch " + tmp_ + "/sick");
  if (cause_ == Cause::kFinishedJob)
    cluster_.Inspect("slow", "touch /proc/$pid/root/tmp/done", "job");
  Await("the stop", [&] { return cluster_.rig().TryShell("test -e " + tmp_ + "/told").ok(); });
}

void LongStop::End() const {
  cluster_.rig().Shell("touch " + tmp_ + "/go");
  Await("its end", [&] { return !cluster_.rig().TryShell("test -e " + tmp_).ok(); });
}

void LongStop::Force() const {
  cluster_.Kubectl({"delete", "pod/slow", "--force", "--grace-period=0"});
}

}  // namespace dra_cpu::e2e
