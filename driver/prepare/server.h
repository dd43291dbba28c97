#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "driver/base/clock.h"
#include "driver/config/paths.h"
#include "driver/model/board.h"
#include "driver/prepare/handler.h"
#include "driver/publish/health.h"

namespace dra_cpu::prepare {

// Serves registration, Prepare, Unprepare and device health until destroyed, which deregisters the
// driver and waits for the calls in progress. Hold the daemon's lock: it replaces the sockets.
class Server {
 public:
  struct Options {
    Paths paths;
    std::string node_name;
    std::function<void()> on_registered;  // Must not block.
  };

  Server(Options options, Handler& handler, const status::Feed& feed, model::Board& board,
         const Clock& clock);
  ~Server();

  // Starts to listen, or starts afresh if a socket has been removed. One call at a time. The board
  // hears whether the kubelet accepts the driver.
  absl::Status Listen();

 private:
  class Services;

  bool HasSockets() const;
  void SetRegistration(const absl::Status& status);

  const Options options_;
  Handler& handler_;
  const status::Feed& feed_;
  model::Board& board_;
  const Clock& clock_;
  std::unique_ptr<Services> services_;
};

}  // namespace dra_cpu::prepare
