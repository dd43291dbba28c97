#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <set>

#include "tests/support/hanging_disk.h"

namespace dra_cpu::testing {

// The real disk, until it is told to fail. A write that fails leaves half its content behind. Live
// files are written whenever the loop gets to them, so they never count towards a fault.
class FaultyDisk : public HangingDisk {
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

  // Until it is healed, a sync succeeds and does nothing, as if its turn had not come yet.
  void SkipSyncs();

  // Tears each file that was written and never synced.
  void CutPower();
  bool IsSynced(const std::filesystem::path& path) const;

  absl::Status Write(const std::filesystem::path& path, std::string_view content,
                     mode_t mode) override;
  absl::Status Rename(const std::filesystem::path& from, const std::filesystem::path& to) override;
  absl::Status Remove(const std::filesystem::path& path) override;
  absl::Status Sync(const std::filesystem::path& path) override;

 private:
  bool Strikes(const std::filesystem::path& path);
  bool Suffers(Fault fault) const { return struck_ && fault_ == fault; }

  mutable std::mutex mutex_;
  std::optional<Fault> fault_;
  int countdown_ = 0;
  bool struck_ = false;
  bool skips_syncs_ = false;
  std::set<std::filesystem::path> unsynced_;
};

}  // namespace dra_cpu::testing
