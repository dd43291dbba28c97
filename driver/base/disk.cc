#include "driver/base/disk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "absl/strings/str_format.h"
#include "driver/base/status.h"
#include "driver/base/unique_fd.h"

namespace dra_cpu {
namespace {

absl::Status Failed(std::string_view verb, const std::filesystem::path& path, int error = errno) {
  return absl::ErrnoToStatus(error, absl::StrFormat("cannot %s %s", verb, path.native()));
}

// O_NONBLOCK: a pipe in the file's place must be an error, not a wait for its reader.
UniqueFd OpenForWriting(const std::filesystem::path& path, mode_t mode) {
  return UniqueFd(
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC, mode));
}

}  // namespace

absl::Status Disk::Replace(const std::filesystem::path& path, std::string_view content, mode_t mode,
                           const std::function<bool()>& cancelled) {
  const std::filesystem::path temporary = path.native() + ".tmp";
  absl::Status status = Write(temporary, content, mode);
  if (cancelled && cancelled()) status = absl::CancelledError("the caller has given up");
  if (status.ok()) status = Rename(temporary, path);
  if (!status.ok()) Remove(temporary).IgnoreError();  // The next attempt overwrites a leftover.
  return status;
}

absl::Status Disk::Write(const std::filesystem::path& path, std::string_view content, mode_t mode) {
  UniqueFd file = OpenForWriting(path, mode);
  if (!file.valid() && errno == ENOENT) {
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    if (error) return Failed("create", path.parent_path(), error.value());
    file = OpenForWriting(path, mode);
  }
  if (!file.valid()) return Failed("create", path);
  while (!content.empty()) {
    const ssize_t written = write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) return Failed("write", path);
    if (written > 0) content.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status Disk::Rename(const std::filesystem::path& from, const std::filesystem::path& to) {
  return rename(from.c_str(), to.c_str()) == 0 ? absl::OkStatus() : Failed("replace", to);
}

absl::Status Disk::Remove(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  return error ? Failed("remove", path, error.value()) : absl::OkStatus();
}

absl::Status Disk::Sync(const std::filesystem::path& path) {
  for (const std::filesystem::path& target : {path, path.parent_path()}) {
    const UniqueFd file(open(target.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file.valid() || fsync(file.get()) != 0) return Failed("sync", target);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, size_t max_bytes) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return Failed("open", path);
  std::string content;
  if (struct stat facts{}; fstat(file.get(), &facts) == 0) {
    content.reserve(std::min<size_t>(facts.st_size, max_bytes));
  }
  std::array<char, 16384> buffer;
  while (true) {
    const ssize_t size = read(file.get(), buffer.data(), buffer.size());
    if (size == 0) return content;
    if (size < 0 && errno != EINTR) return Failed("read", path);
    if (size > 0) content.append(buffer.data(), size);
    if (content.size() > max_bytes) {
      return absl::OutOfRangeError(
          absl::StrFormat("%s is over the limit of %d bytes; check that it is the right file",
                          path.native(), max_bytes));
    }
  }
}

absl::Status VisitFolder(
    const std::filesystem::path& folder,
    const std::function<void(const std::filesystem::directory_entry&)>& visit) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    visit(*entry);
  }
  if (!error || error == std::errc::no_such_file_or_directory) return absl::OkStatus();
  return Failed("list", folder, error.value());
}

absl::StatusOr<std::vector<std::filesystem::path>> ListFolder(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  RETURN_IF_ERROR(VisitFolder(folder, [&](const auto& entry) { paths.push_back(entry.path()); }));
  std::ranges::sort(paths, {}, &std::filesystem::path::native);
  return paths;
}

}  // namespace dra_cpu
