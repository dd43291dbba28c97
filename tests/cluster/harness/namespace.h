// A fresh Kubernetes namespace, and the pods in it. Calls throw as Rig's do.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/base/json.h"
#include "tests/cluster/harness/node.h"
#include "tests/cluster/harness/objects.h"
#include "tests/cluster/harness/rig.h"
#include "topology/cpu_set.h"

namespace dra_cpu::e2e {

class Namespace {
 public:
  explicit Namespace(const Rig& rig);

  const Rig& rig() const { return rig_; }
  const std::string& name() const { return name_; }

  // Rig's calls, within this namespace. TryKubectl is for requests that may be refused.
  Output TryKubectl(const Words& arguments, const std::string& input = "") const;
  std::string Kubectl(const Words& arguments) const { return TryKubectl(arguments).Checked(); }
  Json Get(const Words& arguments) const;

  // `kubectl apply`, of any object or List. These do not wait.
  void Apply(const Json& object) const;
  void Create(const Claim& claim) const { Apply(ToJson(claim)); }
  void Create(const std::vector<Pod>& pods) const { Apply(ToJson(pods)); }
  void Create(const Pod& pod) const { Create(std::vector{pod}); }

  // Creates pods, all at once, and waits until they are Ready.
  void Start(const std::vector<Pod>& pods) const;
  void Start(const Pod& pod) const { Start(std::vector{pod}); }
  void AwaitRunning(const Words& pods) const;

  // Waits until the pods are gone, which is after Unprepare. Their templates go too.
  void Delete(const Words& pods) const;

  // The ResourceClaim that was made for a pod from its template `claim`.
  Json ClaimOf(const std::string& pod, const std::string& claim = "cpus") const;

  // Sets the request and the limit of a running container's "cpu" or "memory", and waits until the
  // kubelet has applied that.
  void Resize(const std::string& pod, const std::string& resource, const std::string& amount) const;

  // The `cpus` of a pod's annotation dra.cpu/status, once they are `wanted` or patience runs out.
  CpuSet SettledShownCpus(const std::string& pod, const CpuSet& wanted) const;

  // A pod's Events, each as a line "Type Reason: message".
  std::string EventsOf(const std::string& pod) const;

  // Waits for such a line that contains `text`, and returns it.
  std::string AwaitEvent(const std::string& pod, const std::string& text) const;

  // The real Cpus_allowed_list and environment of a container's first process. They are read on
  // the node, so the image needs no shell.
  CpuSet CpusOf(const std::string& pod, const std::string& container = "app") const;
  std::map<std::string, std::string> EnvOf(const std::string& pod,
                                           const std::string& container = "app") const;

  // The cpuset in the runtime's stored spec.
  CpuSet StoredCpusOf(const std::string& pod, const std::string& container = "app") const;

  // See QuotaOfContainer.
  std::string QuotaOf(const std::string& pod, const std::string& folder = ".") const {
    return QuotaOfContainer(rig_, AwaitContainer(pod, "app"), folder);
  }

  // What `dra-cpu explain` prints on a workstation.
  std::string Explain(const std::string& pod) const;

  // CpusOf, once it is `wanted` or patience runs out:
  //   CHECK(cluster.SettledCpus("plain", pool) == pool);
  CpuSet SettledCpus(const std::string& pod, const CpuSet& wanted,
                     const std::string& container = "app") const;

  // Runs a script on the node with the container's $pid, $cpuset and $cpu; see ShellAtContainer.
  // Its files are under /proc/$pid/root.
  std::string Inspect(const std::string& pod, const std::string& script,
                      const std::string& container = "app") const;

  // Kills a container, and waits until the kubelet has started another in its place.
  void RestartContainer(const std::string& pod, const std::string& container = "app") const;

 protected:
  // Deletes the namespace, and waits for its pods and claims to go.
  void Remove() const;

 private:
  std::string AwaitContainer(const std::string& pod, const std::string& container,
                             const std::string& other_than = "") const;

  Rig rig_;
  std::string name_;
};

}  // namespace dra_cpu::e2e
