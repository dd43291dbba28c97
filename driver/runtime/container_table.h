#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "driver/runtime/container.h"
#include "driver/runtime/decisions.h"
#include "driver/runtime/holdings.h"
#include "driver/runtime/report.h"
#include "driver/state/layout.h"

namespace dra_cpu::runtime {

// Every container's wanted resources beside those it is believed to have. It does no I/O, and all
// methods are safe from any thread. An event costs time in proportion to the containers it affects.
class ContainerTable {
 public:
  // What a new container gets. A plain one has no variables.
  struct Creation {
    Assignment assignment;
    Marks marks;
    std::map<std::string, std::string> variables;
    std::vector<PodWarning> warnings;
  };

  // Whether the driver has missed events since it last saw a list of containers.
  enum class Listing { kAfterGap, kInStep };

  // How much the updates that wait matter, least first.
  enum class Urgency {
    kNone,     // Any that wait keep failing and harm no holder, so replies alone carry them.
    kRetry,    // They keep failing, and a holder suffers.
    kRoutine,  // No holder suffers while they wait.
    kPressing,
  };

  // A container whose last change has been sent, but not yet seen in effect or published.
  struct Check {
    std::string id;
    std::string cgroups_path;  // Empty if there is nothing to verify.
    Assignment assignment;
    bool publish = false;  // Whether its live files are out of date.
  };

  struct Chores {
    std::vector<Check> checks;
    bool sweep = false;  // Whether some live files may have lost their container.
  };

  ContainerTable(std::shared_ptr<const state::Snapshot> snapshot, MixedSharedSet mixed_shared_set);

  void SetSnapshot(std::shared_ptr<const state::Snapshot> snapshot);

  // The runtime's events. Any of them may be the first to mention a container.
  void Synchronize(std::vector<Container> containers, Listing listing);
  Creation Create(Container container);
  void Advance(Container container);  // To `container.phase`.
  void Observe(Container container);  // Also takes its word for the stored resources.
  void Remove(std::string_view id);
  void RemoveSandbox(const std::string& sandbox_id);

  // The kubelet is about to change a container's stored resources by `change`.
  void Resize(Container container, const std::function<Resources(Resources)>& change);

  // The difference between wanted and applied, for a reply. It counts as applied from here on.
  std::vector<ResourceUpdate> TakeUpdates();
  Urgency urgency() const;

  // The same for a call of our own. The runtime may apply that before or after any reply that is
  // sent meanwhile, so it only counts once the call has returned.
  std::vector<ResourceUpdate> BeginCall();
  void FinishCall(bool succeeded);

  // Waits until there are chores, or a stop is requested. A check comes back until it is settled
  // by Confirm() or Refute().
  Chores AwaitChores(const std::stop_token& stop);
  void Confirm(const Check& check);

  // The cgroup still has `actual`, so the update is sent again. After several failures that goes on
  // only if the container is on CPUs that it must leave, or lacks its own. Returns true once, for
  // the failure that uses up the quick attempts.
  bool Refute(const Check& check, const CpuSet& actual);

  std::vector<std::string> IdsWithLiveFiles() const;
  Report Describe() const;

 private:
  struct Entry {
    Container container;  // Its `stored` follows the updates that are sent.
    Held held;
    Assignment wanted;
    bool in_doubt = false;    // The cgroup may not match the stored spec.
    CpuSetRef seen;           // What the cgroup was found to have instead, since the last update.
    bool unverified = false;  // Nobody has looked at the cgroup since the last update.
    int failures = 0;         // Of the update to `wanted`.
    uint64_t revision = 0;    // Counts the changes to `container.stored`.
    bool has_live_files = false;
    std::optional<Split> published;
  };

  struct Sent {
    std::string id;
    Resources resources;
    Phase phase;
    uint64_t revision;
  };

  Entry& Admit(Container container);
  void Reread(Container container);
  void Bind(Entry& entry);
  void Stop(Entry& entry);
  void Erase(Entry& entry);
  void RecordSent(Entry& entry, const Resources& resources, Phase phase);
  void Reconsider(Entry& entry);
  void ReconsiderPool();
  Urgency UrgencyOf(const Entry& entry) const;
  bool MayHarmHolder(const Entry& entry) const;
  std::vector<ResourceUpdate> ListUpdates() const;

  const MixedSharedSet mixed_shared_set_;

  mutable std::mutex mutex_;
  std::condition_variable_any has_chores_;
  std::shared_ptr<const state::Snapshot> snapshot_;
  Holdings holdings_;
  SharedCpus shared_;
  std::map<std::string, Entry, std::less<>> entries_;  // Stopped ones too, until they are removed.
  std::set<std::pair<std::string, std::string>> by_sandbox_;
  std::map<std::string_view, Entry*> to_update_;
  std::map<std::string_view, Entry*> to_check_;
  std::vector<Sent> in_call_;
  bool sweep_ = false;
};

}  // namespace dra_cpu::runtime
