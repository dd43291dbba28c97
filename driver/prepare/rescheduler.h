#pragma once

#include <map>
#include <optional>
#include <string>

#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/ledger/writer.h"
#include "driver/publish/events.h"

namespace dra_cpu::prepare {

// Deletes a pod that was scheduled onto CPUs which this node no longer has, so that its controller
// makes another and the scheduler chooses again. Only a pod that passes CheckReplaceable() is
// deleted. A replacement that is refused too, on any node, waits longer each time. Safe to share
// between threads.
class Rescheduler {
 public:
  // The outbox does the work, and must stop before this goes.
  Rescheduler(api::Client& client, const ledger::Writer& writer, api::Outbox& outbox,
              publish::Events& events, const Clock& clock)
      : client_(client), writer_(writer), outbox_(outbox), events_(events), clock_(clock) {}

  // Prepare has found no room for `allocation`. Does not block.
  void OnRefusal(const ledger::Allocation& allocation);

 private:
  struct Refused {
    model::ObjectRef pod;
    model::ObjectRef claim;
    Time at;
    bool slices_show_it = false;  // So the scheduler will avoid every node that is like this one.
  };

  Time Look(const Refused& latest);
  absl::StatusOr<Time> Consider(const Refused& refused);
  absl::Status Delete(const Json& pod, const Refused& refused, int round);

  api::Client& client_;
  const ledger::Writer& writer_;
  api::Outbox& outbox_;
  publish::Events& events_;
  const Clock& clock_;
  std::map<std::string, Refused> waiting_;  // By pod UID. Only the outbox's thread uses it.
};

}  // namespace dra_cpu::prepare
