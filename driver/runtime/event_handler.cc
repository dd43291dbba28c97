#include "driver/runtime/event_handler.h"

#include <spdlog/spdlog.h>

#include <functional>
#include <utility>

#include "driver/base/status.h"
#include "driver/runtime/cgroup.h"
#include "driver/runtime/messages.h"

namespace dra_cpu::runtime {

Role EventHandler::MainRole() {
  return {.name = "dra-cpu",
          .index = "10",
          .events = {nri::REMOVE_POD_SANDBOX, nri::CREATE_CONTAINER, nri::POST_CREATE_CONTAINER,
                     nri::START_CONTAINER, nri::POST_START_CONTAINER, nri::UPDATE_CONTAINER,
                     nri::POST_UPDATE_CONTAINER, nri::STOP_CONTAINER, nri::REMOVE_CONTAINER},
          .synchronize =
              [this](std::vector<Container> containers) {
                return Synchronize(std::move(containers), ContainerTable::Listing::kAfterGap);
              },
          .handle = std::bind_front(&EventHandler::Handle, this),
          .answered = options_.hooks.handled};
}

Role EventHandler::FlushRole() {
  // Under another name, so that it cannot stand in for the plugin in `required_plugins`.
  Role role = SynchronizeOnly("dra-cpu-flush", [this](std::vector<Container> containers) {
    return Synchronize(std::move(containers), ContainerTable::Listing::kInStep);
  });
  role.answered = options_.hooks.handled;
  return role;
}

std::vector<ResourceUpdate> EventHandler::Synchronize(std::vector<Container> containers,
                                                      ContainerTable::Listing listing) {
  for (Container& container : containers) ReadCgroup(container);
  table_.Synchronize(std::move(containers), listing);
  return table_.TakeUpdates();
}

std::string EventHandler::Handle(nri::Event event, const nri::EventRequest& request) {
  if (event != nri::REMOVE_POD_SANDBOX && request.container().id().empty()) return {};
  CpulistCache cpulists;
  Container container = ReadContainer(request.container(), cpulists);
  container.pod = ReadPod(request.pod());
  const auto advance_to = [&](Phase phase) {
    container.phase = phase;  // The event is a better witness than the state in the message.
    ReadCgroup(container);
    table_.Advance(std::move(container));
  };
  switch (event) {
    case nri::CREATE_CONTAINER:
      return Create(std::move(container), request.container());
    case nri::POST_CREATE_CONTAINER:
      advance_to(Phase::kCreated);
      break;
    case nri::START_CONTAINER:
      advance_to(Phase::kStarting);
      break;
    case nri::POST_START_CONTAINER:
      advance_to(Phase::kRunning);
      break;
    case nri::UPDATE_CONTAINER:
      table_.Resize(std::move(container), [&](Resources stored) {
        return Overlay(std::move(stored), request.linux_resources(), cpulists);
      });
      return ReplyWithUpdates();
    case nri::POST_UPDATE_CONTAINER:
      ReadCgroup(container);
      table_.Observe(std::move(container));
      break;
    case nri::STOP_CONTAINER:
      advance_to(Phase::kStopped);
      return ReplyWithUpdates();
    case nri::REMOVE_CONTAINER:
      table_.Remove(container.id);
      break;
    case nri::REMOVE_POD_SANDBOX:
      table_.RemoveSandbox(request.pod().id());
      break;
    default:
      break;
  }
  return {};
}

std::string EventHandler::Create(Container container, const nri::Container& message) {
  const state::ObjectRef pod = container.pod.ref;
  ContainerTable::Creation creation = table_.Create(std::move(container));
  const Split& split = creation.assignment.split;
  Adjustment adjustment{.resources = creation.assignment.resources,
                        .marks = creation.marks,
                        .variables = std::move(creation.variables)};
  if (!adjustment.variables.empty()) {
    spdlog::info("pinning container {} of pod {}: exclusive CPUs [{}], shared CPUs [{}]",
                 message.name(), pod.ToString(), split.exclusive.ToString(),
                 split.shared->ToString());
    if (const absl::Status written = live_files_.Write(message.id(), split); written.ok()) {
      adjustment.live_folder = live_files_.Folder(message.id());
    } else {
      spdlog::warn("container {} of pod {} starts without /run/dra-cpu: {}", message.name(),
                   pod.ToString(), Message(written));
    }
  }
  if (options_.hooks.warn_pod) {
    for (PodWarning& warning : creation.warnings) {
      options_.hooks.warn_pod(pod, warning.reason, std::move(warning.message));
    }
  }
  nri::CreateContainerResponse response;
  WriteAdjustment(adjustment, message, *response.mutable_adjust());
  WriteUpdates(table_.TakeUpdates(), *response.mutable_update());
  return response.SerializeAsString();
}

std::string EventHandler::ReplyWithUpdates() {
  nri::ContainerUpdates response;
  WriteUpdates(table_.TakeUpdates(), *response.mutable_update());
  return response.SerializeAsString();
}

void EventHandler::ReadCgroup(Container& container) const {
  if (container.phase != Phase::kRunning) return;
  absl::StatusOr<CpuSet> cpus = ReadCgroupCpus(options_.paths.host_root, container.cgroups_path);
  if (cpus.ok()) container.cgroup_cpus = *std::move(cpus);
}

}  // namespace dra_cpu::runtime
