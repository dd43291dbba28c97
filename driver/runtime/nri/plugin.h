#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "driver/base/clock.h"

#include "driver/base/backoff.h"
#include "driver/base/unique_fd.h"
#include "driver/base/watchdog.h"
#include "driver/model/board.h"
#include "driver/runtime/nri/session.h"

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

  // The board hears why the runtime does not send its events, with the fix, or else its name.
  Plugin(Options options, model::Board& board, const Clock& clock, Watchdog& watchdog);

  // Ends the session, because the runtime has stopped using it.
  void Reconnect();

 private:
  void Run(const std::stop_token& stop);
  absl::Status ServeOneSession(Backoff& backoff, const std::stop_token& stop);

  const Options options_;
  model::Board& board_;
  const Clock& clock_;
  Watchdog& watchdog_;
  const UniqueFd wake_;
  std::atomic<bool> abandoned_ = false;

  std::jthread thread_;
};

}  // namespace dra_cpu::nri
