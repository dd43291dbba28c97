#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "driver/api/client.h"
#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/claims/outbox.h"
#include "driver/claims/status_entries.h"
#include "driver/enforce/enforcer.h"
#include "driver/enforce/report.h"

namespace dra_cpu::enforce {

// Keeps each claim's status true to its grants, and to what its containers have. The outbox does
// the writing, and must stop before this goes.
class ClaimStatuses : public Enforcer {
 public:
  ClaimStatuses(std::function<Report()> report, api::Client& client, claims::Outbox& outbox,
                const Clock& clock)
      : report_(std::move(report)), client_(client), outbox_(outbox), clock_(clock) {}

  std::string_view task() const override { return "preparing the claims' statuses"; }
  Outcome Reconcile(const std::shared_ptr<const pinning::NodePlan>& plan, Trigger trigger) override;

  // How many claims' last write has failed. Safe from any thread.
  size_t failing() const;

 private:
  struct Shown {
    state::ObjectRef claim;
    std::vector<claims::StatusEntry> entries;
    Time recheck_at;
    absl::Status error;
  };

  absl::Status Write(const std::string& uid);

  const std::function<Report()> report_;
  api::Client& client_;
  claims::Outbox& outbox_;
  const Clock& clock_;
  mutable Mutex mutex_;
  std::map<std::string, Shown> by_uid_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dra_cpu::enforce
