#include "driver/runtime/connection.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>

#include "driver/base/status.h"

namespace dra_cpu::runtime {
namespace {

bool ShouldRetry(int error) { return error == EAGAIN || error == EINTR; }

}  // namespace

absl::StatusOr<Connection> Connection::Open(const std::filesystem::path& socket) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (socket.native().size() >= sizeof address.sun_path) {
    return Invalid("a socket's path may have at most %d bytes", sizeof address.sun_path - 1);
  }
  socket.native().copy(address.sun_path, sizeof address.sun_path);
  UniqueFd fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd.valid() ||
      connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return absl::ErrnoToStatus(errno, "cannot connect");
  }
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

}  // namespace dra_cpu::runtime
