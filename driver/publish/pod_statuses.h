#pragma once

#include <map>
#include <memory>
#include <string>

#include "driver/api/client.h"
#include "driver/api/outbox.h"
#include "driver/status/node_status.h"

namespace dra_cpu::publish {

// Shows each pod's automatic claims in its condition dra.cpu/Pinned and its annotation
// dra.cpu/status. All the work is done on the outbox's thread, which must stop before this goes.
class PodStatuses {
 public:
  PodStatuses(api::Client& client, api::Outbox& outbox, const Clock& clock)
      : client_(client), outbox_(outbox), clock_(clock) {}

  // Does not block.
  void Show(const std::shared_ptr<const status::NodeStatus>& status);

 private:
  // What is being written, until the pod shows it.
  struct Pending {
    Json data;
    Time repeat_at;
  };

  void QueueWrites(const status::NodeStatus& status);
  absl::Status Write(const model::Pod& pod);

  api::Client& client_;
  api::Outbox& outbox_;
  const Clock& clock_;
  std::map<std::string, Pending> by_pod_uid_;
};

}  // namespace dra_cpu::publish
