#include "driver/ledger/daemon_lock.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "absl/strings/str_format.h"

namespace dra_cpu::ledger {

absl::StatusOr<UniqueFd> TryLock(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (file.valid() && flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  if (!error) error.assign(errno, std::generic_category());
  if (error == std::errc::operation_would_block) {
    return absl::AlreadyExistsError("another dra-cpu daemon holds " + path.native());
  }
  return absl::UnavailableError(
      absl::StrFormat("cannot lock %s: %s; run as root, and check --kubelet-root-dir",
                      path.native(), error.message()));
}

}  // namespace dra_cpu::ledger
