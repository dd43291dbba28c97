#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "driver/api/pod_watch.h"
#include "driver/base/backoff.h"
#include "driver/base/worker.h"
#include "driver/ledger/writer.h"
#include "driver/plan/inputs.h"
#include "driver/prepare/alignment.h"
#include "driver/prepare/auto_settings.h"
#include "driver/prepare/promises.h"
#include "driver/prepare/reserved_cpus.h"
#include "driver/publish/events.h"

namespace dra_cpu::prepare {

// Keeps the ledger's automatic claims true to the node's pods, on a thread of its own.
//
// A pod gets tentative claims as soon as it is seen. They lower the published capacity and clear
// their CPUs, but give way to a claim that the scheduler has allocated meanwhile. When its first
// container is created they are placed once more, with all that is known by then, and stay.
class AutoClaims {
 public:
  static constexpr std::chrono::milliseconds kLongestWait{250};

  struct Parts {
    api::Client& client;
    api::PodWatch& pods;
    ledger::Writer& writer;
    const plan::Inputs& inputs;
    ReservedCpus& reserved_cpus;
    Promises& promises;
    const status::Feed& feed;
    publish::Events& events;
    model::Board& board;
    const Clock& clock;
  };

  AutoClaims(std::string node_name, const Paths& paths, const Parts& parts)
      : node_name_(std::move(node_name)),
        host_root_(paths.host_root),
        parts_(parts),
        aligner_(parts.client, node_name_, paths, std::chrono::seconds(2)),
        worker_("auto-claims", parts.clock) {}

  // Call it with each new plan. Does not block.
  void Follow(std::shared_ptr<const plan::NodePlan> plan);

  // For a container that is being created: waits until it has any claim that it is due, and others
  // have left those CPUs. Returns within kLongestWait, whatever hangs. One call at a time.
  void AwaitClaim(const plan::Container& container);

  void Stop() { worker_.Stop(); }

 private:
  // The containers of one pod that exist, by name.
  using Live = std::map<std::string, const plan::Container*>;

  // A container whose creation waits.
  struct Creation {
    plan::Container container;
    Time deadline;
  };

  // What is remembered of a pod that may be due claims.
  struct Candidate {
    std::optional<AutoSettings> settings;       // Unset until it is known to be opted in.
    std::set<std::string> with_written_claims;  // The containers that those rule out.
    Time look_up_at;                            // Of those two, while `settings` is unset.
    absl::Status look_up_error;
    PodHints hints{.complete = false};  // The latest, or the latest with the kubelet's answer.

    // The last attempt. It is repeated when any of these changes, or at `retry_at`.
    model::Sizes sizes;
    bool tentative = false;
    ledger::AutoClaims claims;
    uint64_t revision = 0;  // Counts only if a container that exists was refused.
    Time retry_at = kNever;
    Backoff backoff{std::chrono::milliseconds(50), std::chrono::minutes(1)};
    model::Findings findings;
  };

  Time Round(const plan::NodePlan& plan);
  Time Serve(const Creation& creation);
  void EndClaimsOfEndedPods(const std::map<std::string, Live>& live, const model::Pods& pods);
  bool Reconcile(const model::Pod& pod, const Live& live, const Creation* creation);
  void LookUp(const model::Pod& pod, const Config& config, Candidate& candidate);
  ledger::Refusals Assign(const model::Pod& pod, const Live& live, Candidate& candidate);
  void Announce(const model::Pod& pod, const Candidate& candidate,
                const ledger::AutoClaims& before);
  void Report();

  const std::string node_name_;
  const std::filesystem::path host_root_;
  const Parts parts_;
  const Aligner aligner_;
  std::map<std::string, Candidate> candidates_;  // By pod UID.
  Latest<Time> served_;                          // The deadline of the last creation that was.
  std::atomic<bool> behind_ = false;  // A creation gave up, and the thread has not come back since.
  Worker worker_;
};

}  // namespace dra_cpu::prepare
