#include "driver/runtime/container_table.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace dra_cpu::runtime {
namespace {

// An update that the kernel keeps refusing must not keep the runtime busy.
constexpr int kQuickAttempts = 4;

template <typename Map>
void SetMember(Map& map, std::string_view key, typename Map::mapped_type value, bool member) {
  if (member) {
    map.emplace(key, value);
  } else {
    map.erase(key);
  }
}

}  // namespace

ContainerTable::ContainerTable(std::shared_ptr<const state::Snapshot> snapshot,
                               MixedSharedSet mixed_shared_set)
    : mixed_shared_set_(mixed_shared_set) {
  SetSnapshot(std::move(snapshot));
}

void ContainerTable::SetSnapshot(std::shared_ptr<const state::Snapshot> snapshot) {
  const std::lock_guard lock(mutex_);
  snapshot_.swap(snapshot);
  const bool new_layout = !snapshot || snapshot->layout != snapshot_->layout;
  holdings_.Reset(snapshot_->ledger);
  for (auto& [id, entry] : entries_) {
    Bind(entry);
    // cgroup v1 drops an offline CPU for good, so it takes an update even if the CPU returns first.
    if (new_layout && !snapshot_->layout->machine.online.Contains(*entry.container.stored.cpus)) {
      entry.in_doubt = true;
    }
  }
  shared_ = {};
  ReconsiderPool();
}

void ContainerTable::Synchronize(std::vector<Container> containers, Listing listing) {
  const std::lock_guard lock(mutex_);
  std::unordered_set<std::string> listed;
  for (Container& container : containers) {
    listed.insert(container.id);
    Reread(std::move(container));
  }
  for (auto next = entries_.begin(); next != entries_.end();) {
    Entry& entry = (next++)->second;
    if (listed.contains(entry.container.id)) continue;
    if (listing == Listing::kAfterGap) {
      Erase(entry);
    } else if (entry.container.phase != Phase::kCreating) {  // Those are not listed yet.
      Stop(entry);
    }
  }
  ReconsiderPool();
  if (listing == Listing::kAfterGap) sweep_ = true;
  if (sweep_) has_chores_.notify_one();
}

ContainerTable::Creation ContainerTable::Create(Container container) {
  const std::lock_guard lock(mutex_);
  if (const auto old = entries_.find(container.id); old != entries_.end()) Erase(old->second);
  container.phase = Phase::kCreating;
  container.marks = {};  // Only ours count, and it has none yet.
  Entry& entry = Admit(std::move(container));
  ReconsiderPool();
  Reconsider(entry);
  RecordSent(entry, entry.wanted.resources, Phase::kRunning);  // An adjustment is never lost.

  Creation creation{.assignment = entry.wanted, .marks = entry.container.marks};
  if (!entry.held.empty()) {
    entry.has_live_files = true;
    creation.variables =
        DecideVariables(snapshot_->layout->machine, entry.held, entry.wanted.split);
    creation.warnings = DecideWarnings(entry.container, entry.wanted.split);
  }
  return creation;
}

void ContainerTable::Advance(Container container) {
  const std::lock_guard lock(mutex_);
  Entry& entry = Admit(std::move(container));
  ReconsiderPool();
  Reconsider(entry);
}

void ContainerTable::Observe(Container container) {
  const std::lock_guard lock(mutex_);
  Reread(std::move(container));
  ReconsiderPool();
}

void ContainerTable::Resize(Container container,
                            const std::function<Resources(Resources)>& change) {
  const std::lock_guard lock(mutex_);
  Entry& entry = Admit(std::move(container));
  entry.container.stored = change(entry.container.stored);
  ++entry.revision;
  ReconsiderPool();
  Reconsider(entry);
}

void ContainerTable::Remove(std::string_view id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = entries_.find(id); found != entries_.end()) Erase(found->second);
  ReconsiderPool();
}

void ContainerTable::RemoveSandbox(const std::string& sandbox_id) {
  const std::lock_guard lock(mutex_);
  auto next = by_sandbox_.lower_bound({sandbox_id, ""});
  while (next != by_sandbox_.end() && next->first == sandbox_id) {
    Erase(entries_.at((next++)->second));
  }
  ReconsiderPool();
}

ContainerTable::Urgency ContainerTable::urgency() const {
  const std::lock_guard lock(mutex_);
  Urgency most = Urgency::kNone;
  for (const auto& [id, entry] : to_update_) most = std::max(most, UrgencyOf(*entry));
  return most;
}

std::vector<ResourceUpdate> ContainerTable::TakeUpdates() {
  const std::lock_guard lock(mutex_);
  std::vector<ResourceUpdate> updates = ListUpdates();
  for (const ResourceUpdate& update : updates) {
    Entry& entry = *to_update_.at(update.container_id);
    RecordSent(entry, entry.wanted.resources, entry.container.phase);
  }
  return updates;
}

std::vector<ResourceUpdate> ContainerTable::BeginCall() {
  const std::lock_guard lock(mutex_);
  std::vector<ResourceUpdate> updates = ListUpdates();
  for (const ResourceUpdate& update : updates) {
    const Entry& entry = *to_update_.at(update.container_id);
    in_call_.push_back(
        {update.container_id, entry.wanted.resources, entry.container.phase, entry.revision});
  }
  return updates;
}

void ContainerTable::FinishCall(bool succeeded) {
  const std::lock_guard lock(mutex_);
  for (const Sent& sent : std::exchange(in_call_, {})) {
    const auto found = entries_.find(sent.id);
    if (found == entries_.end()) continue;
    Entry& entry = found->second;
    if (succeeded && entry.revision == sent.revision) {
      RecordSent(entry, sent.resources, sent.phase);
    } else if (!Satisfies(entry.container.stored, sent.resources)) {
      entry.in_doubt = true;
      entry.seen = {};
      Reconsider(entry);
    }
  }
}

ContainerTable::Chores ContainerTable::AwaitChores(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  has_chores_.wait(lock, stop, [this] { return sweep_ || !to_check_.empty(); });
  Chores chores{.sweep = std::exchange(sweep_, false)};
  for (const auto& [id, entry] : to_check_) {
    const bool verify = entry->unverified && entry->container.phase == Phase::kRunning;
    chores.checks.push_back(
        {.id = entry->container.id,
         .cgroups_path = verify ? entry->container.cgroups_path : "",
         .assignment = entry->wanted,
         .publish = entry->has_live_files && entry->published != entry->wanted.split});
  }
  return chores;
}

void ContainerTable::Confirm(const Check& check) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(check.id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  if (check.publish) entry.published = check.assignment.split;
  if (entry.wanted == check.assignment) {
    entry.unverified = false;
    if (!check.cgroups_path.empty()) entry.failures = 0;
  }
  Reconsider(entry);
}

bool ContainerTable::Refute(const Check& check, const CpuSet& actual) {
  const std::lock_guard lock(mutex_);
  const auto found = to_check_.find(check.id);
  if (found == to_check_.end() || found->second->wanted != check.assignment) return false;
  Entry& entry = *found->second;
  const bool harmless = entry.wanted.resources.cpus->Contains(actual) &&
                        actual.Contains(entry.wanted.split.exclusive);
  entry.seen = actual;
  ++entry.failures;
  entry.in_doubt = entry.failures < kQuickAttempts || !harmless;
  entry.unverified = false;
  Reconsider(entry);
  return entry.failures == kQuickAttempts;
}

std::vector<std::string> ContainerTable::IdsWithLiveFiles() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> ids;
  for (const auto& [id, entry] : entries_) {
    if (entry.has_live_files) ids.push_back(id);
  }
  return ids;
}

Report ContainerTable::Describe() const {
  const std::lock_guard lock(mutex_);
  Report report{.pool = *shared_.pool};
  for (const auto& [id, entry] : entries_) {
    const Container& container = entry.container;
    if (container.phase == Phase::kStopped) continue;
    std::set<std::string> uids;
    for (const HeldGrant& held : entry.held) uids.insert(held.claim->ref.uid);
    // A routine update may be held back for a while, which is no drift.
    const bool held_back = to_update_.contains(id) && UrgencyOf(entry) == Urgency::kRoutine;
    report.containers.push_back(
        {.id = id,
         .pod = container.pod.ref,
         .name = container.name,
         .cgroups_path = container.cgroups_path,
         .running = container.phase == Phase::kRunning,
         .claim_uids = {uids.begin(), uids.end()},
         .exclusive = entry.wanted.split.exclusive,
         .wanted = *entry.wanted.resources.cpus,
         .lost_claim = container.marks.mixed.has_value() && entry.held.empty(),
         .held_back = held_back});
  }
  return report;
}

// Finds or adds the container, and brings its phase and what is known of its cgroup up to date.
ContainerTable::Entry& ContainerTable::Admit(Container container) {
  const Phase phase = container.phase;
  const std::optional<CpuSet> cgroup_cpus = std::exchange(container.cgroup_cpus, std::nullopt);
  const auto [position, added] = entries_.try_emplace(container.id);
  Entry& entry = position->second;
  if (added) {
    by_sandbox_.emplace(container.sandbox_id, container.id);
    entry.container = std::move(container);
    entry.container.phase = std::min(phase, Phase::kRunning);
    entry.has_live_files = entry.container.marks.mixed.has_value();
    // An earlier run of the driver may have sent it an update that its start is about to miss.
    entry.in_doubt = phase == Phase::kCreated || phase == Phase::kStarting;
    Bind(entry);
  }
  if (phase == Phase::kStopped) Stop(entry);
  entry.container.phase = std::max(entry.container.phase, phase);
  if (cgroup_cpus && entry.container.phase == Phase::kRunning) {
    CpuSetRef& stored = entry.container.stored.cpus;
    if (stored->empty()) stored = *cgroup_cpus;  // It inherits its parent's.
    entry.in_doubt = *stored != *cgroup_cpus;
    entry.seen = entry.in_doubt ? CpuSetRef(*cgroup_cpus) : CpuSetRef();
  }
  return entry;
}

void ContainerTable::Reread(Container container) {
  if (const auto known = entries_.find(container.id); known != entries_.end()) {
    known->second.container.stored = container.stored;
    ++known->second.revision;
  }
  Reconsider(Admit(std::move(container)));
}

void ContainerTable::Bind(Entry& entry) {
  if (entry.container.phase == Phase::kStopped) return;
  entry.held = holdings_.Find(entry.container);
  holdings_.Hold(entry.held);
  entry.container.marks = DecideMarks(entry.container, entry.held);
}

// The entry stays, because a late event or list may still mention the container.
void ContainerTable::Stop(Entry& entry) {
  holdings_.Release(std::exchange(entry.held, {}));
  entry.container.phase = Phase::kStopped;
  to_update_.erase(entry.container.id);
  to_check_.erase(entry.container.id);
}

void ContainerTable::Erase(Entry& entry) {
  Stop(entry);
  if (entry.has_live_files) {
    sweep_ = true;
    has_chores_.notify_one();
  }
  by_sandbox_.erase({entry.container.sandbox_id, entry.container.id});
  entries_.erase(entries_.find(entry.container.id));
}

void ContainerTable::RecordSent(Entry& entry, const Resources& resources, Phase phase) {
  Resources& stored = entry.container.stored;
  stored.cpus = resources.cpus;
  if (!resources.mems.empty()) stored.mems = resources.mems;
  stored.unlimited = stored.unlimited || resources.unlimited;
  ++entry.revision;
  entry.in_doubt = phase != Phase::kRunning;
  entry.seen = {};
  entry.unverified = entry.container.phase == Phase::kRunning;
  Reconsider(entry);
}

// Works out what the container should have, and whether that takes an update or a check.
void ContainerTable::Reconsider(Entry& entry) {
  const Container& container = entry.container;
  if (container.phase == Phase::kStopped) return;
  Assignment wanted =
      DecideAssignment(snapshot_->layout->machine, shared_, entry.held, container.marks);
  if (wanted != entry.wanted) {
    entry.wanted = std::move(wanted);
    entry.failures = 0;
  }
  const bool running = container.phase == Phase::kRunning;
  const bool settled =
      Satisfies(container.stored, entry.wanted.resources) && !(running && entry.in_doubt);
  const bool reachable = running || container.phase == Phase::kCreated;
  SetMember(to_update_, container.id, &entry, !settled && reachable);

  const bool unpublished = entry.has_live_files && entry.published != entry.wanted.split;
  const bool check =
      settled && container.phase != Phase::kCreating && (entry.unverified || unpublished);
  if (check && to_check_.empty()) has_chores_.notify_one();
  SetMember(to_check_, container.id, &entry, check);
}

void ContainerTable::ReconsiderPool() {
  SharedCpus shared = DecideSharedCpus(*snapshot_->layout, holdings_.taken(), mixed_shared_set_);
  if (shared == shared_) return;
  shared_ = std::move(shared);
  for (auto& [id, entry] : entries_) Reconsider(entry);
}

// For an entry that needs an update.
ContainerTable::Urgency ContainerTable::UrgencyOf(const Entry& entry) const {
  const bool harms = MayHarmHolder(entry);
  if (entry.failures >= kQuickAttempts) return harms ? Urgency::kRetry : Urgency::kNone;
  return harms ? Urgency::kPressing : Urgency::kRoutine;
}

// Whether the container may lack something of its own, or be on the CPUs of another's claim.
bool ContainerTable::MayHarmHolder(const Entry& entry) const {
  const Resources& stored = entry.container.stored;
  const Assignment& wanted = entry.wanted;
  // An empty cpuset inherits all CPUs.
  if (entry.seen->empty() && (entry.in_doubt || stored.cpus->empty())) {
    return !holdings_.in_use().empty();
  }
  const CpuSet& cpus = entry.seen->empty() ? *stored.cpus : *entry.seen;
  return !cpus.Contains(wanted.split.exclusive) ||
         !Satisfies(stored, {stored.cpus, wanted.resources.mems, wanted.resources.unlimited}) ||
         cpus.CountCommon(holdings_.in_use()) > wanted.split.exclusive.size();
}

// Holders come last, so that the others have left the CPUs that they move to. If not all fit in one
// message, the rest wait for the next.
std::vector<ResourceUpdate> ContainerTable::ListUpdates() const {
  std::vector<ResourceUpdate> updates;
  if (to_update_.empty()) return updates;
  const std::string pool = shared_.pool->ToString();
  UpdateBudget budget;
  for (const bool holders : {false, true}) {
    for (const auto& [id, entry] : to_update_) {
      if (entry->held.empty() == holders) continue;
      const Resources& wanted = entry->wanted.resources;
      ResourceUpdate update{.container_id = entry->container.id,
                            .cpus = holders ? wanted.cpus->ToString() : pool,
                            .mems = wanted.mems.ToString(),
                            .unlimited = wanted.unlimited};
      if (!budget.Admit(update)) return updates;
      updates.push_back(std::move(update));
    }
  }
  return updates;
}

}  // namespace dra_cpu::runtime
