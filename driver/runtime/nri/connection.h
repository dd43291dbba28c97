#pragma once

#include <poll.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/base/unique_fd.h"
#include "driver/runtime/nri/framing.h"

namespace dra_cpu::nri {

// Packets over a Unix socket. No method blocks.
class Connection {
 public:
  static absl::StatusOr<Connection> Open(const std::filesystem::path& socket);

  // What to wait for before calling Receive() and Drain() again.
  pollfd interest() const;

  // Some of the packets that have arrived. Returns Unavailable once the other side has closed.
  absl::StatusOr<std::vector<Packet>> Receive();

  // Whether a packet has begun to arrive.
  bool mid_message() const { return decoder_.mid_message(); }

  // What the socket does not take at once is left for Drain().
  absl::Status Send(const Packet& packet);
  absl::Status Drain();

 private:
  explicit Connection(UniqueFd socket) : socket_(std::move(socket)) {}

  UniqueFd socket_;
  PacketDecoder decoder_;
  std::string unsent_;
};

}  // namespace dra_cpu::nri
