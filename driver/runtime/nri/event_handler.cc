#include "driver/runtime/nri/event_handler.h"

#include <utility>

#include "driver/runtime/nri/messages.h"
#include "driver/runtime/nri/mounts.h"

namespace dra_cpu::nri {

Role EventHandler::role() {
  return {.name = "dra-cpu",
          .index = "10",
          .events = {REMOVE_POD_SANDBOX, CREATE_CONTAINER, POST_CREATE_CONTAINER, START_CONTAINER,
                     POST_START_CONTAINER, UPDATE_CONTAINER, POST_UPDATE_CONTAINER, STOP_CONTAINER,
                     REMOVE_CONTAINER},
          .synchronize =
              [this](std::vector<plan::Container> containers, SynchronizeResponse& response) {
                inputs_.Synchronize(std::move(containers));
                AddOthersUpdates(*response.mutable_update());
              },
          .handle = std::bind_front(&EventHandler::Handle, this),
          .answered = hooks_.answered};
}

std::string EventHandler::Handle(Event event, const EventRequest& request) {
  using plan::Phase;
  if (event != REMOVE_POD_SANDBOX && request.container().id().empty()) return {};
  plan::Container container = ReadContainer(request.container());
  ReadPod(request.pod(), container);
  const auto advance_to = [&](Phase phase) {
    container.phase = phase;  // The event is a better witness than the state in the message.
    inputs_.Advance(std::move(container));
  };
  ContainerUpdates response;
  switch (event) {
    case CREATE_CONTAINER:
      return Create(std::move(container), request.container());
    case POST_CREATE_CONTAINER:
    case START_CONTAINER:  // Its cgroup exists now, so the loop can correct it before it runs.
      advance_to(Phase::kCreated);
      break;
    case POST_START_CONTAINER:
      advance_to(Phase::kRunning);
      break;
    case UPDATE_CONTAINER:
      return Resize(std::move(container), request.linux_resources());
    case POST_UPDATE_CONTAINER:
      inputs_.Refresh(std::move(container));
      break;
    case STOP_CONTAINER:
      advance_to(Phase::kStopped);
      AddOthersUpdates(*response.mutable_update());
      break;
    case REMOVE_CONTAINER:
      inputs_.Remove(container.id);
      break;
    case REMOVE_POD_SANDBOX:
      inputs_.RemoveSandbox(request.pod().id());
      break;
    default:
      break;
  }
  return response.SerializeAsString();
}

std::string EventHandler::Create(plan::Container container, const Container& message) {
  if (hooks_.await_claim) hooks_.await_claim(container);
  const plan::ContainerPlan plan =
      inputs_.Create(std::move(container), [&](const plan::Split& split) {
        return HasRoomForFolder(message, plan::kLiveMountPoint) ? hooks_.take_live_folder(split)
                                                                : "";
      });
  CreateContainerResponse response;
  WriteAdjustment(plan, message, *response.mutable_adjust());
  AdjustClaimMounts(message, plan.held, paths_, *response.mutable_adjust());
  AddOthersUpdates(*response.mutable_update());
  return response.SerializeAsString();
}

// Replying with an update costs the container its swap limit, so that is done only where what was
// asked for would leave it wrong.
std::string EventHandler::Resize(plan::Container container, const LinuxResources& asked) {
  const std::string id = container.id;
  inputs_.Advance(container);
  ContainerUpdates response;
  if (std::optional<plan::ContainerPlan> plan = inputs_.PlanOf(id)) {
    plan->container.stored = Overlay(std::move(container.stored), asked);
    plan->container.update_required = false;
    if (!plan->stored_as_wanted()) Send({{id, plan->wanted.resources}}, *response.mutable_update());
  }
  return response.SerializeAsString();
}

void EventHandler::AddOthersUpdates(Updates& out) {
  if (cri_.reachable().ok()) return;
  std::vector<plan::Update> updates;
  for (const plan::ContainerPlan& plan : inputs_.Plan().containers) {
    if (!plan.takes_updates() || plan.stored_as_wanted()) continue;
    updates.push_back({plan.container.id, plan.wanted.resources});
  }
  Send(updates, out);
}

void EventHandler::Send(const std::vector<plan::Update>& updates, Updates& out) {
  for (const plan::Update& sent : WriteUpdates(updates, out)) inputs_.RecordStored(sent);
}

}  // namespace dra_cpu::nri
