#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/api/client.h"
#include "driver/api/outbox.h"
#include "driver/model/board.h"
#include "driver/publish/status_entries.h"
#include "driver/status/node_status.h"

namespace dra_cpu::publish {

// Keeps each claim's status true to its grants, and to what its containers have. All the work is
// done on the outbox's thread, which must stop before this goes.
class ClaimStatuses {
 public:
  ClaimStatuses(api::Client& client, api::Outbox& outbox, model::Board& board, const Clock& clock)
      : client_(client), outbox_(outbox), board_(board), clock_(clock) {}

  // Does not block.
  void Show(const std::shared_ptr<const status::NodeStatus>& status);

 private:
  struct Shown {
    model::ObjectRef claim;
    std::vector<StatusEntry> entries;
    Time recheck_at;
    absl::Status error;
  };

  void QueueWrites(const status::NodeStatus& status);
  absl::Status Write(const std::string& uid);
  void ReportFailures();

  api::Client& client_;
  api::Outbox& outbox_;
  model::Board& board_;
  const Clock& clock_;
  std::map<std::string, Shown> by_uid_;
};

}  // namespace dra_cpu::publish
