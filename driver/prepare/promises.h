#pragma once

#include <map>
#include <string>
#include <utility>

#include "driver/api/client.h"
#include "driver/base/mutex.h"
#include "driver/ledger/transitions.h"
#include "driver/model/pod.h"

namespace dra_cpu::prepare {

// Finds the claims that the scheduler has allocated on this node, and the kubelet has yet to
// prepare. A wide claim that cannot move must keep off the room that they were promised. Safe to
// share between threads.
class Promises {
 public:
  Promises(api::Client& client, std::string node_name)
      : client_(client), node_name_(std::move(node_name)) {}

  // Those of pending pods, other than `except`. Each is read once. If the server fails, the answer
  // has those read so far.
  ledger::Promised Outstanding(const model::Pods& pods, const model::Ledger& ledger,
                               const model::ObjectRef& except);

 private:
  using Key = std::pair<std::string, std::string>;  // The pod's UID, and the claim's name.

  absl::StatusOr<ledger::Promised> Read(const model::ObjectRef& claim);

  api::Client& client_;
  const std::string node_name_;
  Mutex mutex_;
  std::map<Key, ledger::Promised> known_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dra_cpu::prepare
