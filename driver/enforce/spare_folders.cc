#include "driver/enforce/spare_folders.h"

#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::enforce {
namespace {

// Beyond one for each claim: how many holders can restart while the disk does not answer.
constexpr size_t kExtraSpares = 16;

}  // namespace

SpareFolders::SpareFolders(std::filesystem::path parent, Fill fill, const Clock& clock)
    : parent_(std::move(parent)),
      fill_(std::move(fill)),
      clock_(clock),
      thread_(std::bind_front(&SpareFolders::Run, this)) {}

absl::Status SpareFolders::Restock(size_t claim_count) {
  const auto is_short = [&] {
    const MutexLock lock(mutex_);
    return spares_.size() < claim_count + kExtraSpares;
  };
  while (is_short()) {
    std::error_code ignored;  // mkdtemp() fails too.
    create_directories(parent_, ignored);
    std::string folder = parent_ / "XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) {
      return absl::ErrnoToStatus(errno, "cannot make a folder in " + parent_.native());
    }
    RETURN_IF_ERROR(SetMode(folder, 0755));
    const MutexLock lock(mutex_);
    spares_.push_back(std::move(folder));
  }
  return absl::OkStatus();
}

std::string SpareFolders::Take(const pinning::Split& split) {
  const MutexLock lock(mutex_);
  if (spares_.empty()) return "";
  std::string folder = spares_.back();
  spares_.pop_back();
  unfilled_[folder] = split;
  taken_.Notify();
  return folder;
}

bool SpareFolders::IsBeingFilled(const std::string& folder) const {
  const MutexLock lock(mutex_);
  return unfilled_.contains(folder);
}

std::set<std::string> SpareFolders::Check() {
  std::set<std::string> present;
  {
    const MutexLock lock(mutex_);
    present.insert(spares_.begin(), spares_.end());
  }
  std::erase_if(present, [](const std::string& folder) {
    std::error_code unknown;
    return !std::filesystem::exists(folder, unknown);
  });
  const MutexLock lock(mutex_);
  std::erase_if(spares_, [&](const std::string& folder) { return !present.contains(folder); });
  return present;
}

// What was taken before a stop is still filled, since its container starts all the same.
void SpareFolders::Run(const std::stop_token& stop) {
  std::pair<std::string, pinning::Split> next;
  const auto find_next = [&] {
    const MutexLock lock(mutex_);
    if (!unfilled_.empty()) next = *unfilled_.begin();
    return !unfilled_.empty();
  };
  while (clock_.Await(taken_, find_next, stop) || find_next()) {
    fill_(next.first, next.second);
    const MutexLock lock(mutex_);
    unfilled_.erase(next.first);
  }
}

absl::Status SetMode(const std::filesystem::path& path, mode_t mode) {
  if (chmod(path.c_str(), mode) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot set the mode of " + path.native());
}

}  // namespace dra_cpu::enforce
