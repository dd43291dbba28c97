#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>

#include "driver/base/disk.h"

namespace dra_cpu::testing {

// The real disk, except that chosen writes can be made to wait.
class HangingDisk : public Disk {
 public:
  // Until Resume(), every write waits whose path has `part` in it.
  void Hang(std::string part = "") { SetHanging(std::move(part)); }
  void Resume() { SetHanging(std::nullopt); }

  int waiting() const {
    const std::lock_guard lock(hang_mutex_);
    return waiting_;
  }

  absl::Status Write(const std::filesystem::path& path, std::string_view content,
                     mode_t mode) override {
    WaitToWrite(path);
    return WriteAtOnce(path, content, mode);
  }

 protected:
  absl::Status WriteAtOnce(const std::filesystem::path& path, std::string_view content,
                           mode_t mode) {
    return Disk::Write(path, content, mode);
  }

  void WaitToWrite(const std::filesystem::path& path) {
    std::unique_lock lock(hang_mutex_);
    ++waiting_;
    resumed_.wait(lock, [&] { return !part_ || path.native().find(*part_) == std::string::npos; });
    --waiting_;
  }

 private:
  void SetHanging(std::optional<std::string> part) {
    const std::lock_guard lock(hang_mutex_);
    part_ = std::move(part);
    resumed_.notify_all();
  }

  mutable std::mutex hang_mutex_;
  std::condition_variable resumed_;
  std::optional<std::string> part_;
  int waiting_ = 0;
};

}  // namespace dra_cpu::testing
