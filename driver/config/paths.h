#pragma once

#include <filesystem>

#include "driver/base/names.h"

namespace dra_cpu {

// Where the driver meets the node. The kubelet and the runtime are handed paths under
// `kubelet_root`, so it must be the same inside the driver's container as on the host.
struct Paths {
  std::filesystem::path host_root = "/";  // Holds sys/ and proc/.
  std::filesystem::path kubelet_root = "/var/lib/kubelet";
  std::filesystem::path cdi_dir = "/var/run/cdi";
  std::filesystem::path nri_socket = "/var/run/nri/nri.sock";
  std::filesystem::path cri_socket = "/run/containerd/containerd.sock";
  std::filesystem::path proc_stat = "/proc/stat";  // The daemon's own is the host's.

  std::filesystem::path plugin_dir() const { return kubelet_root / "plugins" / kDriverName; }
  std::filesystem::path ledger() const { return plugin_dir() / "ledger.json"; }
  std::filesystem::path journal_dir() const { return plugin_dir() / "tuning"; }
  std::filesystem::path lock() const { return plugin_dir() / "daemon.lock"; }
  std::filesystem::path launcher() const { return plugin_dir() / "bin/dra-cpu-exec"; }
  std::filesystem::path live_files_dir() const { return plugin_dir() / "containers"; }
  std::filesystem::path spare_folders_dir() const { return plugin_dir() / "spare"; }
  std::filesystem::path metadata_dir() const { return plugin_dir() / "dra-device-metadata"; }
  std::filesystem::path service_socket() const { return plugin_dir() / "dra.sock"; }
  std::filesystem::path report_socket() const { return plugin_dir() / "report.sock"; }
  std::filesystem::path cpu_manager_state() const { return kubelet_root / "cpu_manager_state"; }
  std::filesystem::path pod_resources() const {
    return plugin_dir() / "pod-resources/kubelet.sock";
  }
  std::filesystem::path kubelet_pod_resources() const {
    return kubelet_root / "pod-resources/kubelet.sock";
  }
  std::filesystem::path registration_socket() const {
    return kubelet_root / "plugins_registry/dra.cpu-reg.sock";
  }
};

}  // namespace dra_cpu
