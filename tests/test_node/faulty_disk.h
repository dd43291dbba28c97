#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <set>

#include "cdi/disk.h"

namespace dra_cpu::testing {

// The real disk, until it is told to fail. A write that fails leaves half its content behind.
class FaultyDisk : public Disk {
 public:
  enum class Fault {
    kOnce,   // One operation fails.
    kFull,   // From then on nothing can be written, though files can be renamed and removed.
    kCrash,  // From then on nothing has any effect, as if the process had been killed.
  };

  // The fault strikes at a write, rename or removal, after `after` more have succeeded.
  void Arm(Fault fault, int after);
  bool struck() const;
  void Heal();

  // Tears each file that was written and never synced.
  void CutPower();
  bool IsSynced(const std::filesystem::path& path) const;

  absl::Status Write(const std::filesystem::path& path, std::string_view content,
                     mode_t mode) override;
  absl::Status Rename(const std::filesystem::path& from, const std::filesystem::path& to) override;
  absl::Status Remove(const std::filesystem::path& path) override;
  absl::Status Sync(const std::filesystem::path& path) override;

 private:
  bool Strikes();
  bool Suffers(Fault fault) const { return struck_ && fault_ == fault; }

  mutable std::mutex mutex_;
  std::optional<Fault> fault_;
  int countdown_ = 0;
  bool struck_ = false;
  std::set<std::filesystem::path> unsynced_;
};

}  // namespace dra_cpu::testing
