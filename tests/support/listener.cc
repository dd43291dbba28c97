#include "tests/support/listener.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <system_error>

namespace dra_cpu::testing {

UniqueFd ListenAt(const std::filesystem::path& path, int backlog) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  UniqueFd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), backlog) != 0) {
    throw std::system_error(errno, std::generic_category(), path);
  }
  return listener;
}

}  // namespace dra_cpu::testing
