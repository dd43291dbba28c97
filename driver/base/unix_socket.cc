#include "driver/base/unix_socket.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

#include "driver/base/status.h"

namespace dra_cpu {

absl::StatusOr<UniqueFd> ConnectUnix(const std::filesystem::path& socket) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (socket.native().size() >= sizeof address.sun_path) {
    return Invalid("a socket's path may have at most %d bytes", sizeof address.sun_path - 1);
  }
  socket.native().copy(address.sun_path, sizeof address.sun_path);
  UniqueFd fd(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd.valid() ||
      connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    const bool refused = errno == ECONNREFUSED;
    const absl::Status error = absl::ErrnoToStatus(errno, "cannot connect");
    return absl::Status(refused ? absl::StatusCode::kNotFound : error.code(), error.message());
  }
  return fd;
}

}  // namespace dra_cpu
