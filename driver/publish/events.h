#pragma once

#include <map>
#include <string>

#include "driver/api/client.h"
#include "driver/api/outbox.h"
#include "driver/ledger/writer.h"
#include "driver/status/node_status.h"

namespace dra_cpu::publish {

// The one way from a finding to an Event on its pod, and to the log. One that repeats raises the
// count of the first. Nothing here blocks. The outbox must stop before this goes.
class Events {
 public:
  using Labels = std::map<std::string, std::string>;

  Events(std::string node_name, api::Client& client, api::Outbox& outbox, const Clock& clock)
      : node_name_(std::move(node_name)), client_(client), outbox_(outbox), clock_(clock) {}

  // For something that has happened. Safe from any thread.
  void Record(const model::Finding& finding, const Labels& labels = {});

  // Records the findings that are new, and renews those that last. One call at a time.
  void Show(const status::NodeStatus& status);

 private:
  struct Series {
    std::string name;  // Of its object, once there is one.
    model::WallTime first;
    model::WallTime last;
    int count = 0;
  };

  absl::Status Write(const model::Finding& finding, const Labels& labels);
  Json ObjectOf(const model::Finding& finding, const Labels& labels, const Series& series) const;

  const std::string node_name_;
  api::Client& client_;
  api::Outbox& outbox_;
  const Clock& clock_;

  std::map<std::string, Time> shown_at_;  // Only Show() uses this.
  std::map<std::string, Series> recent_;  // Only the outbox's thread uses this.
};

// What the claims' pods should hear of a change to the ledger.
model::Findings NewsOf(const ledger::Change& change, const model::Pods& pods);

}  // namespace dra_cpu::publish
