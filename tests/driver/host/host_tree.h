#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "driver/enforce/host/host_enforcer.h"
#include "tests/support/checks.h"
#include "tests/support/machines.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {

// Writes the files that the kernel of a 16-CPU machine would have for tuning. Interrupt 30 may use
// every CPU, 31 only CPU 4, and the managed 40 serves CPUs 4-7 from CPU 5.
void WriteTunables(const std::filesystem::path& host_root);

// By the cpulist of a claim.
using Claims = std::map<std::string, model::Tuning>;

inline const model::Tuning kQuiet = {.quiet = true};

// Those files for CPUs 0-15, in NUMA nodes of four. They are plain files, so this shows what is
// written, and not what a kernel makes of it.
class HostTree : public Disk {
 public:
  HostTree();

  host::Host host() {
    return {*this, {.host_root = dir.path(), .kubelet_root = dir / "kubelet"}, dir / "proc"};
  }

  // One pass on the timer. Returns the findings, a line each.
  std::string Reconcile(host::HostEnforcer& enforcer, const Claims& claims) const;

  std::string Read(const std::string& file) const;
  void Set(const std::string& file, const std::string& value) const;

  // All but the journals.
  std::map<std::string, std::string> Files() const;
  bool HasJournal() const;

  absl::Status Write(const std::filesystem::path& path, std::string_view content,
                     mode_t mode) override;
  absl::Status Rename(const std::filesystem::path& from, const std::filesystem::path& to) override;
  absl::Status Remove(const std::filesystem::path& path) override;

  const TempDir dir;
  const Machine machine;
  std::optional<int> changes_until_kill;  // After these, no change has any effect.
  std::string full_folder;                // Nothing under a folder of this name can be written.

 private:
  bool IsKilled();
};

}  // namespace dra_cpu::testing
