#include "driver/enforce/host/host_slices.h"

#include <algorithm>
#include <set>

#include "driver/base/status.h"
#include "driver/enforce/cgroups.h"

namespace dra_cpu::host {
namespace {

using enforce::IsPodsRoot;

std::vector<std::filesystem::path> ChildCgroups(const std::filesystem::path& cgroup) {
  std::vector<std::filesystem::path> children;
  const auto keep_folder = [&](const std::filesystem::directory_entry& entry) {
    if (std::error_code ignored; entry.is_directory(ignored)) children.push_back(entry.path());
  };
  VisitFolder(cgroup, keep_folder).IgnoreError();  // A cgroup can go at any time.
  return children;
}

bool HoldsPods(const std::filesystem::path& cgroup) {
  return IsPodsRoot(cgroup) || std::ranges::any_of(ChildCgroups(cgroup), HoldsPods);
}

bool HasProcesses(const std::filesystem::path& cgroup) {
  return ReadSetting(cgroup / "cgroup.events").value_or("").starts_with("populated 1");
}

}  // namespace

absl::StatusOr<std::vector<Mask>> HostSlices::List(const Wanted& wanted,
                                                   model::Findings& findings) {
  const std::filesystem::path& root = host().paths.host_root;
  if (!ReadSetting(root / "sys/fs/cgroup/cgroup.controllers").ok()) {
    return absl::FailedPreconditionError("systemd can confine them only with cgroup v2");
  }
  ASSIGN_OR_RETURN(possible_, ReadCpuList(root / "sys/devices/system/cpu/possible"));

  // A unit that has stopped keeps what we set.
  std::set<std::string> units;
  for (const auto& entry : journal().entries().items()) units.insert(entry.key());
  for (const std::filesystem::path& cgroup : ChildCgroups(root / "sys/fs/cgroup")) {
    const std::string name = cgroup.filename();
    const bool is_unit =
        name.ends_with(".slice") || name.ends_with(".scope") || name.ends_with(".service");
    if (is_unit && !HoldsPods(cgroup)) {
      units.insert(name);
    } else if (!wanted.quiet.empty() && !IsPodsRoot(cgroup) && HasProcesses(cgroup)) {
      findings.push_back(wanted.NotTuned(
          wanted.quiet,
          absl::StrFormat("processes in cgroup %s may still use quiet CPUs %s, as it %s", name,
                          wanted.quiet.ToString(),
                          is_unit ? "also holds pods" : "is not a unit of systemd's"),
          "run the host's services in a slice of their own"));
    }
  }

  ASSIGN_OR_RETURN(systemd_, Systemd::Connect(root / "run/dbus/system_bus_socket"));
  std::vector<Mask> masks;
  for (const std::string& unit : units) {
    const absl::StatusOr<CpuSet> cpus = systemd_->AllowedCpus(unit);
    if (absl::IsNotFound(cpus.status())) continue;
    RETURN_IF_ERROR(cpus.status());
    masks.push_back({unit, cpus->empty() ? possible_ : *cpus});
  }
  return masks;
}

// The kernel refuses to empty the cpuset of a cgroup with processes, and systemd does not notice.
// So a unit gets every CPU before its setting is cleared.
absl::Status HostSlices::Set(const std::string& key, const CpuSet& cpus) {
  RETURN_IF_ERROR(systemd_->SetAllowedCpus(key, cpus));
  return cpus == possible_ ? systemd_->SetAllowedCpus(key, {}) : absl::OkStatus();
}

}  // namespace dra_cpu::host
