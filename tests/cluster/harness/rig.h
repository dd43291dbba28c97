// A cluster that tests/rig/rig runs. Calls have time limits and may come from several threads.
// Those that return no Output throw if they fail, which fails the test with the command's output.
#pragma once

#include <filesystem>
#include <string>

#include "driver/base/json.h"
#include "tests/cluster/harness/process.h"

namespace dra_cpu::e2e {

inline constexpr char kNodeName[] = "test-node";

std::filesystem::path SourcePath(const std::string& relative);

// The build whose image is installed: $DRA_CPU_BUILD_DIR, else this program's own.
std::filesystem::path BuildDir();

class Rig {
 public:
  // The rig that $DRA_CPU_RIG names. tests/cluster/run-on and CTest set it.
  static Rig Current();

  // `command`, wrapped to run beside the control plane as cluster admin. For a Process.
  Words Inside(const Words& command) const;

  Output Exec(const Words& command, const RunOptions& options = {}) const;
  std::string Kubectl(const Words& arguments, const RunOptions& options = {}) const;
  std::string Helm(const Words& arguments) const;

  // `kubectl get ARGUMENTS -o json`.
  Json Get(const Words& arguments) const;

  // Runs a shell script as root on the node. The emulated one has this machine's /usr and no more.
  Output TryShell(const std::string& script, seconds timeout = seconds(120)) const;
  std::string Shell(const std::string& script) const { return TryShell(script).Checked(); }

  // Returns the file's path on the node, where a script or a hostPath volume can use it.
  std::string CopyToNode(const std::filesystem::path& file) const;

  // Loads an archive, such as manifests/image/pack makes.
  void ImportImage(const std::filesystem::path& archive) const;

  // `daemon` is "kubelet", "containerd", "kube-apiserver" or "kube-scheduler". Containers keep
  // running. Start and Restart return when the daemon answers.
  void Stop(const std::string& daemon) const;
  void Start(const std::string& daemon) const;
  void Restart(const std::string& daemon) const;

  // Installs the chart, with options for helm, and waits until it works.
  void InstallDriver(const Words& helm_options = {}) const;

  // The folder with kubelet.log, containerd.log and the control plane's logs.
  std::string LogDir() const;

  // The 34 of Kubernetes 1.34.3.
  int KubernetesMinor() const;

 protected:
  explicit Rig(std::string name) : name_(std::move(name)) {}
  Words Verb(const std::string& verb) const;

 private:
  std::string name_;
};

// A second cluster, for a test that needs other options. It is up for as long as this lives.
//   PrivateRig rig({"--control-plane-only", "--gates", "DRAConsumableCapacity=false"});
class PrivateRig : public Rig {
 public:
  explicit PrivateRig(const Words& options);
  ~PrivateRig();
  PrivateRig(const PrivateRig&) = delete;
  PrivateRig& operator=(const PrivateRig&) = delete;
};

}  // namespace dra_cpu::e2e
