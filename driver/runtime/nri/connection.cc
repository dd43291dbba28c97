#include "driver/runtime/nri/connection.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "driver/base/status.h"
#include "driver/base/unix_socket.h"

namespace dra_cpu::nri {
namespace {

bool ShouldRetry(int error) { return error == EAGAIN || error == EINTR; }

}  // namespace

absl::StatusOr<Connection> Connection::Open(const std::filesystem::path& socket) {
  ASSIGN_OR_RETURN(UniqueFd fd, ConnectUnix(socket));
  return Connection(std::move(fd));
}

pollfd Connection::interest() const {
  return {.fd = socket_.get(),
          .events = static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT)};
}

absl::StatusOr<std::vector<Packet>> Connection::Receive() {
  std::array<char, 65536> buffer;
  const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), 0);
  if (size > 0) return decoder_.Feed({buffer.data(), static_cast<size_t>(size)});
  if (size == 0) return absl::UnavailableError("the runtime closed the connection");
  if (ShouldRetry(errno)) return std::vector<Packet>();
  return absl::ErrnoToStatus(errno, "cannot read");
}

absl::Status Connection::Send(const Packet& packet) {
  if (unsent_.size() > kMaxBodyBytes) {
    return absl::UnavailableError("the runtime does not read its replies");
  }
  unsent_ += EncodePacket(packet);
  return Drain();
}

absl::Status Connection::Drain() {
  if (unsent_.empty()) return absl::OkStatus();
  const ssize_t size = send(socket_.get(), unsent_.data(), unsent_.size(), MSG_NOSIGNAL);
  if (size < 0) {
    return ShouldRetry(errno) ? absl::OkStatus() : absl::ErrnoToStatus(errno, "cannot write");
  }
  unsent_.erase(0, size);
  if (unsent_.empty()) unsent_.shrink_to_fit();
  return absl::OkStatus();
}

}  // namespace dra_cpu::nri
