#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/base/unique_fd.h"
#include "driver/base/watchdog.h"
#include "driver/nri/session.h"

namespace dra_cpu::nri {

// Keeps one session with the runtime, on a thread of its own, from construction to destruction. All
// methods are safe from any thread.
class Plugin {
 public:
  struct Options {
    std::filesystem::path socket;
    Role role;

    // Asked before each registration. An error puts it off, and says why.
    std::function<absl::Status(const std::stop_token&)> may_register;

    std::function<void()> on_connect;  // Must not block.
    std::function<void()> on_disconnect;
  };

  Plugin(Options options, const Clock& clock, Watchdog& watchdog);

  // OK while the runtime sends its events; otherwise why it does not, with the fix.
  absl::Status status() const;

  // The same, once it is OK or the deadline has come.
  absl::Status AwaitConnection(Time deadline);

  // Its name and version, once known.
  std::string runtime() const;

  // Ends the session, because the runtime has stopped using it.
  void Reconnect();

 private:
  void Run(const std::stop_token& stop);
  absl::Status ServeOneSession(const std::stop_token& stop);
  void SetConnected(const ConfigureRequest& runtime);
  void SetStatus(const absl::Status& status);

  const Options options_;
  const Clock& clock_;
  Watchdog& watchdog_;
  const UniqueFd wake_;
  std::atomic<bool> abandoned_ = false;

  Signal status_changed_;
  mutable Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  std::string runtime_ ABSL_GUARDED_BY(mutex_);

  std::jthread thread_;
};

}  // namespace dra_cpu::nri
