#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/config/paths.h"
#include "driver/plan/creation.h"
#include "driver/plan/inputs.h"
#include "driver/runtime/cri/client.h"
#include "driver/runtime/nri/session.h"

namespace dra_cpu::nri {

// Turns the runtime's calls into inputs of the plan, and containers' plans into replies. The whole
// node waits for each reply, so nothing here touches a file, a socket or the log.
class EventHandler {
 public:
  // All are called while the runtime waits.
  struct Hooks {
    // Optional. Gives a new container a moment to get its automatic claim. The others may not
    // block.
    std::function<void(const plan::Container&)> await_claim;

    // A folder that exists already, for the /run/dra-cpu of a holder with these CPUs; or nothing.
    std::function<std::string(const plan::Split&)> take_live_folder;

    std::function<void(std::string_view method, std::chrono::duration<double> took)> answered;
  };

  // While `cri` is not reachable, replies carry the updates of other containers too.
  EventHandler(plan::Inputs& inputs, const cri::Client& cri, Paths paths, Hooks hooks)
      : inputs_(inputs), cri_(cri), paths_(std::move(paths)), hooks_(std::move(hooks)) {}

  // The handler must outlive the sessions that use this.
  Role role();

 private:
  using Updates = google::protobuf::RepeatedPtrField<ContainerUpdate>;

  std::string Handle(Event event, const EventRequest& request);
  std::string Create(plan::Container container, const Container& message);
  std::string Resize(plan::Container container, const LinuxResources& asked);
  void AddOthersUpdates(Updates& out);
  void Send(const std::vector<plan::Update>& updates, Updates& out);

  plan::Inputs& inputs_;
  const cri::Client& cri_;
  const Paths paths_;
  const Hooks hooks_;
};

}  // namespace dra_cpu::nri
