#include "driver/runtime/connections.h"

#include <utility>

namespace dra_cpu::runtime {

Connections::Connections(Paths paths, std::string own_pod_uid, nri::EventHandler::Hooks hooks,
                         plan::Inputs& inputs, StallGuard& guard, model::Board& board,
                         const Clock& clock, Watchdog& watchdog)
    : paths_(std::move(paths)),
      cri_(paths_.cri_socket, std::move(own_pod_uid)),
      handler_(inputs, cri_, paths_, std::move(hooks)),
      poller_(cri_, inputs, board, clock),
      plugin_(PluginOptions(inputs, guard), board, clock, watchdog) {
  poller_.Start([this] { plugin_.Reconnect(); });
}

nri::Plugin::Options Connections::PluginOptions(plan::Inputs& inputs, StallGuard& guard) {
  // Asking the runtime also settles, before the first reply, whether replies must carry updates.
  const auto may_register = [this, &guard](const std::stop_token& stop) {
    if (std::error_code absent; is_socket(paths_.nri_socket, absent))
      return guard.Check(cri_, stop);
    guard.Pause();
    return nri::ExplainSessionError(paths_.nri_socket, absl::NotFoundError("there is no socket"));
  };
  const auto on_disconnect = [this, &inputs] {
    inputs.EndEvents();
    poller_.Wake();
  };
  return {paths_.nri_socket, handler_.role(), may_register, [&guard] { guard.Pause(); },
          on_disconnect};
}

}  // namespace dra_cpu::runtime
