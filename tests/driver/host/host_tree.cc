#include "tests/driver/host/host_tree.h"

#include "absl/strings/str_cat.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {

namespace fs = std::filesystem;

void WriteTunables(const fs::path& host_root) {
  const auto set = [&](const std::string& file, const std::string& value) {
    return WriteText(host_root / file, value + "\n");
  };
  set("proc/sys/kernel/random/boot_id", "first-boot");
  set("proc/irq/default_smp_affinity", "ffff");
  set("proc/irq/30/smp_affinity_list", "0-15");
  set("proc/irq/31/smp_affinity_list", "4");
  fs::permissions(set("proc/irq/40/smp_affinity_list", "4-7"), fs::perms::owner_read);
  set("proc/irq/40/effective_affinity_list", "5");
  fs::create_directory(host_root / "proc/irq/40/nvme0q2");
  set("sys/devices/virtual/workqueue/cpumask", "fffe");
  set("sys/devices/system/cpu/cpuidle/current_driver", "intel_idle");
  for (int cpu = 0; cpu < 16; ++cpu) {
    const std::string folder = absl::StrCat("sys/devices/system/cpu/cpu", cpu);
    set(folder + "/power/pm_qos_resume_latency_us", "0");
    set(folder + "/cpufreq/related_cpus", cpu < 12 ? std::to_string(cpu) : "12 13 14 15");
    set(folder + "/cpufreq/scaling_governor", "powersave");
    set(folder + "/cpufreq/scaling_available_governors", "performance powersave");
    set(folder + "/cpufreq/energy_performance_preference", "balance_power");
    set(folder + "/cpufreq/energy_performance_available_preferences",
        "default performance balance_power power");
  }
}

HostTree::HostTree() : machine(MakeMachine(kTwoSockets)) { WriteTunables(dir.path()); }

std::string HostTree::Reconcile(host::HostEnforcer& enforcer, const Claims& claims) const {
  ledger::Snapshot snapshot{Must(ledger::MakeLayout(machine, {}))};
  for (const auto& [cpus, tuning] : claims) {
    snapshot.ledger[cpus] = std::make_shared<const model::Claim>(
        model::Claim{.grants = {{.holding = {.cpus = Cpus(cpus)}, .options = {.tuning = tuning}}}});
  }
  const plan::Planner planner(std::make_shared<const ledger::Snapshot>(snapshot), {});
  std::string lines;
  for (const model::Finding& finding :
       enforcer.Reconcile(host::WantedBy(planner.PlanNode({}, {})))) {
    lines += finding.Message() + "\n";
  }
  return lines;
}

std::string HostTree::Read(const std::string& file) const {
  return Must(host::ReadSetting(dir / file));
}

void HostTree::Set(const std::string& file, const std::string& value) const {
  WriteText(dir / file, value + "\n");
}

std::map<std::string, std::string> HostTree::Files() const {
  std::map<std::string, std::string> files;
  for (const char* top : {"proc", "sys"}) {
    for (const auto& entry : fs::recursive_directory_iterator(dir / top)) {
      if (entry.is_regular_file())
        files[entry.path().lexically_relative(dir.path())] = ReadText(entry.path());
    }
  }
  return files;
}

bool HostTree::HasJournal() const {
  const Paths paths{.kubelet_root = dir / "kubelet"};
  return std::ranges::count(Must(ListFolder(paths.journal_dir())), ".json", &fs::path::extension) >
         0;
}

bool HostTree::IsKilled() { return changes_until_kill && (*changes_until_kill)-- <= 0; }

absl::Status HostTree::Write(const fs::path& path, std::string_view content, mode_t mode) {
  if (path.parent_path().filename() == full_folder) return absl::ResourceExhaustedError("no space");
  return IsKilled() ? absl::OkStatus() : Disk::Write(path, content, mode);
}

absl::Status HostTree::Rename(const fs::path& from, const fs::path& to) {
  return IsKilled() ? absl::OkStatus() : Disk::Rename(from, to);
}

absl::Status HostTree::Remove(const fs::path& path) {
  return IsKilled() ? absl::OkStatus() : Disk::Remove(path);
}

}  // namespace dra_cpu::testing
