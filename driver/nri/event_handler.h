#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/config/paths.h"
#include "driver/nri/session.h"
#include "driver/pinning/creation.h"
#include "driver/pinning/tracker.h"

namespace dra_cpu::nri {

// Turns the runtime's calls into news for the tracker, and its plans into replies. The whole node
// waits for each reply, so nothing here touches a file, a socket or the log.
class EventHandler {
 public:
  // All are called while the runtime waits, so none may block.
  struct Hooks {
    // A folder that exists already, for the /run/dra-cpu of a holder with these CPUs; or nothing.
    std::function<std::string(const pinning::Split&)> take_live_folder;

    // Whether replies must carry the updates of other containers too, for want of a better way.
    std::function<bool()> replies_carry_updates;

    std::function<void(const state::ObjectRef& pod, pinning::PodWarning)> warn_pod;
    std::function<void(std::string_view method, std::chrono::duration<double> took)> answered;
  };

  EventHandler(pinning::Tracker& tracker, Paths paths, Hooks hooks)
      : tracker_(tracker), paths_(std::move(paths)), hooks_(std::move(hooks)) {}

  // The handler must outlive the sessions that use this.
  Role role();

 private:
  using Updates = google::protobuf::RepeatedPtrField<ContainerUpdate>;

  std::string Handle(Event event, const EventRequest& request);
  std::string Create(pinning::Container container, const Container& message);
  std::string Resize(pinning::Container container, const LinuxResources& asked);
  void AddOthersUpdates(Updates& out);
  void Send(const std::vector<pinning::Update>& updates, Updates& out);

  pinning::Tracker& tracker_;
  const Paths paths_;
  const Hooks hooks_;
};

}  // namespace dra_cpu::nri
