#include "tests/test_node/faulty_disk.h"

#include <algorithm>
#include <cerrno>

#include "driver/base/status.h"

namespace dra_cpu::testing {
namespace {

absl::Status NoSpace(const std::filesystem::path& path) {
  return absl::ErrnoToStatus(ENOSPC, "cannot change " + path.native());
}

}  // namespace

void FaultyDisk::Arm(Fault fault, int after) {
  const std::lock_guard lock(mutex_);
  fault_ = fault;
  countdown_ = after;
  struck_ = false;
}

bool FaultyDisk::struck() const {
  const std::lock_guard lock(mutex_);
  return struck_;
}

void FaultyDisk::Heal() {
  const std::lock_guard lock(mutex_);
  fault_.reset();
  skips_syncs_ = false;
}

void FaultyDisk::SkipSyncs() {
  const std::lock_guard lock(mutex_);
  skips_syncs_ = true;
}

void FaultyDisk::CutPower() {
  const std::lock_guard lock(mutex_);
  for (const std::filesystem::path& path : unsynced_) {
    if (exists(path)) resize_file(path, file_size(path) / 2);
  }
  unsynced_.clear();
}

bool FaultyDisk::IsSynced(const std::filesystem::path& path) const {
  const std::lock_guard lock(mutex_);
  return !unsynced_.contains(path);
}

bool FaultyDisk::Strikes(const std::filesystem::path& path) {
  const bool live = std::ranges::any_of(
      path, [](const auto& name) { return name == "spare" || name == "containers"; });
  if (!fault_ || struck_ || live) return false;
  struck_ = countdown_-- == 0;
  return struck_;
}

absl::Status FaultyDisk::Write(const std::filesystem::path& path, std::string_view content,
                               mode_t mode) {
  WaitToWrite(path);
  const std::lock_guard lock(mutex_);
  if (Suffers(Fault::kCrash)) return NoSpace(path);
  unsynced_.insert(path);
  if (!Strikes(path) && !Suffers(Fault::kFull)) return WriteAtOnce(path, content, mode);
  RETURN_IF_ERROR(WriteAtOnce(path, content.substr(0, content.size() / 2), mode));
  return NoSpace(path);
}

absl::Status FaultyDisk::Rename(const std::filesystem::path& from,
                                const std::filesystem::path& to) {
  const std::lock_guard lock(mutex_);
  if (Strikes(to) || Suffers(Fault::kCrash)) return NoSpace(to);
  if (unsynced_.erase(from) > 0) unsynced_.insert(to);
  return Disk::Rename(from, to);
}

absl::Status FaultyDisk::Remove(const std::filesystem::path& path) {
  const std::lock_guard lock(mutex_);
  if (Strikes(path) || Suffers(Fault::kCrash)) return NoSpace(path);
  return Disk::Remove(path);
}

absl::Status FaultyDisk::Sync(const std::filesystem::path& path) {
  const std::lock_guard lock(mutex_);
  if (Suffers(Fault::kCrash)) return NoSpace(path);
  if (!skips_syncs_) unsynced_.erase(path);
  return absl::OkStatus();
}

}  // namespace dra_cpu::testing
