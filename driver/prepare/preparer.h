#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>

#include "driver/api/pod_watch.h"
#include "driver/prepare/alignment.h"
#include "driver/prepare/handler.h"
#include "driver/prepare/promises.h"
#include "driver/prepare/rescheduler.h"
#include "driver/prepare/reserved_cpus.h"
#include "driver/publish/metrics.h"

namespace dra_cpu::prepare {

// Answers the kubelet: reads the claim, has the writer grant or free its CPUs, and waits until the
// node's status shows that they are ready. Calls about one claim take turns. Each error ends by
// saying whether waiting can help.
class Preparer : public Handler {
 public:
  struct Parts {
    api::Client& client;
    api::PodWatch& pods;
    ledger::Writer& writer;
    ReservedCpus& reserved_cpus;
    Promises& promises;
    const status::Feed& feed;
    publish::Events& events;
    publish::Metrics& metrics;
    Rescheduler* rescheduler;  // Null if pods may not be deleted.
    const Clock& clock;
  };

  Preparer(std::string node_name, const Paths& paths, const Parts& parts)
      : node_name_(std::move(node_name)),
        host_root_(paths.host_root),
        parts_(parts),
        aligner_(parts.client, node_name_, paths, std::chrono::seconds(10)) {}

  Prepared Prepare(const model::ObjectRef& claim, const Call& call) override;
  absl::Status Unprepare(const model::ObjectRef& claim, const Call& call) override;

 private:
  Prepared Grant(const model::ObjectRef& claim, const Call& call);
  absl::Status AwaitReady(const model::Claim& claim, const Call& call) const;
  absl::Status Refuse(const model::ObjectRef& claim, const absl::Status& error);
  absl::StatusOr<CpuSet> Free(const model::ObjectRef& claim, const Call& call);
  absl::StatusOr<ParsedClaim> Read(const model::ObjectRef& claim);
  absl::Status Align(ParsedClaim& parsed, const Machine& machine);
  Prepared Place(const ledger::Allocation& allocation, const Call& call);
  absl::Status AddSharedParts(const model::Pods& pods, const Config& config,
                              ledger::Allocation& allocation);
  void FindPodsOfGroup(model::Claim& claim, const Call& call) const;
  absl::StatusOr<int64_t> CpuRequestOf(const model::Claim& claim, const Call& call) const;
  void AwaitPods(const Call& call, const std::function<bool(const model::Pods&)>& suffice) const;
  absl::Status TakeTurn(const std::string& uid, const Call& call);
  void EndTurn(const std::string& uid);
  bool Wait(const Call& call, Time deadline, const std::function<bool(Time)>& wait) const;

  const std::string node_name_;
  const std::filesystem::path host_root_;
  const Parts parts_;
  const Aligner aligner_;
  Latest<std::set<std::string>> busy_uids_;
};

}  // namespace dra_cpu::prepare
