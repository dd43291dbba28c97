#include "driver/runtime/grpc_server.h"

#include <grpc/support/cpu.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>
#include <sys/un.h>

#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "driver/base/status.h"

// gRPC sizes its thread pools by these two, and has no setting for it. Defined here, they keep the
// linker from taking the archive's. docs/performance.md says what that saves on a large machine.
unsigned gpr_cpu_num_cores() { return 1; }
unsigned gpr_cpu_current_cpu() { return 0; }

namespace dra_cpu::runtime {

absl::StatusOr<std::unique_ptr<grpc::Server>> StartGrpcServer(
    const std::vector<std::filesystem::path>& sockets,
    const std::vector<grpc::Service*>& services) {
  // Debian's Abseil is a debug build, which otherwise checks a graph at each of gRPC's locks.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc::ServerBuilder builder;
  std::vector<std::string> names;
  for (const std::filesystem::path& socket : sockets) {
    if (socket.native().size() >= sizeof(sockaddr_un::sun_path)) {
      return Invalid("the socket path %s is over %d bytes; use a shorter --kubelet-root-dir",
                     socket.native(), sizeof(sockaddr_un::sun_path) - 1);
    }
    std::error_code ignored;  // Binding fails too, and is reported below.
    std::filesystem::create_directories(socket.parent_path(), ignored);
    std::filesystem::remove(socket, ignored);
    builder.AddListeningPort("unix:" + socket.native(), grpc::InsecureServerCredentials());
    names.push_back(socket);
  }
  for (grpc::Service* service : services) builder.RegisterService(service);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // Pings tell nothing on a local socket. One idle poller is enough, and has no reason to wake.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 1);
  builder.SetSyncServerOption(grpc::ServerBuilder::CQ_TIMEOUT_MSEC, 3'600'000);
  if (std::unique_ptr<grpc::Server> server = builder.BuildAndStart()) return server;
  return absl::UnavailableError(absl::StrFormat(
      "cannot listen on %s; check that the folders are writable", absl::StrJoin(names, " and ")));
}

}  // namespace dra_cpu::runtime
