#pragma once

#include <chrono>
#include <string>

#include "driver/api/client.h"
#include "driver/api/outbox.h"
#include "driver/enforce/cgroups.h"
#include "driver/ledger/hotplug.h"
#include "driver/ledger/writer.h"
#include "driver/model/board.h"
#include "driver/plan/inputs.h"

namespace dra_cpu::prepare {

// Keeps the ledger, which the loop plans from, true and durable: it follows the machine, syncs the
// file, and frees grants whose Unprepare was missed. `worker` and `outbox` do the work, and must
// stop before this goes.
class LedgerSync {
 public:
  static constexpr std::chrono::seconds kPeriod{5};

  struct Parts {
    ledger::Writer& writer;
    const plan::Inputs& inputs;
    api::Client& client;
    api::Outbox& outbox;
    Worker& worker;
    model::Board& board;
    const Clock& clock;
  };

  LedgerSync(std::string node_name, const Paths& paths, const Parts& parts);

  // Starts the rounds, or brings the next one forward. Does not block.
  void Wake();

 private:
  Time Round();
  absl::Status FollowMachine(const plan::NodePlan& plan);
  absl::Status Collect();

  const std::string node_name_;
  const Parts parts_;
  const bool pins_;  // Whether the containers can be known at all.
  const enforce::Cgroups cgroups_;
  ledger::MachineCache machine_;
  Time next_collection_;
};

}  // namespace dra_cpu::prepare
