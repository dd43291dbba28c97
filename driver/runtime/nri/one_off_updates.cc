#include "driver/runtime/nri/one_off_updates.h"

#include <memory>
#include <utility>

#include "driver/base/status.h"
#include "driver/runtime/nri/messages.h"
#include "driver/runtime/nri/session.h"

namespace dra_cpu::nri {
namespace {

absl::Status RunRounds(const std::filesystem::path& socket, const Review& review) {
  bool sent_any = true;
  // It must subscribe to something. This event is rare, and no reply to it has any effect.
  const Role role{.name = "dra-cpu-release",
                  .index = "99",
                  .events = {POST_UPDATE_CONTAINER},
                  .synchronize =
                      [&](std::vector<plan::Container> containers, SynchronizeResponse& reply) {
                        WriteUpdates(review(std::move(containers)), *reply.mutable_update());
                        sent_any = !reply.update().empty();
                      },
                  .handle = [](Event, const EventRequest&) { return std::string(); }};
  std::unique_ptr<Session> previous;  // Closing it could make the runtime discard its reply.
  while (sent_any) {
    ASSIGN_OR_RETURN(std::unique_ptr<Session> session, Session::Open(socket, role, kSystemClock));
    while (!session->synchronized()) {
      session->Wait();
      if (previous && !previous->Serve().ok()) previous.reset();
      RETURN_IF_ERROR(session->Serve());
    }
    previous = std::move(session);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SendOneOffUpdates(const std::filesystem::path& socket, const Review& review) {
  const absl::Status status = RunRounds(socket, review);
  return status.ok() ? status : ExplainSessionError(socket, status);
}

}  // namespace dra_cpu::nri
