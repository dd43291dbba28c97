#include "driver/state/keeper.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::state {
namespace {

constexpr std::string_view kWriting = "writing the ledger and the claims' files";

}  // namespace

// One caller's time with the ledger, which the watchdog sees.
class ABSL_SCOPED_LOCKABLE Keeper::Turn {
 public:
  explicit Turn(Keeper& keeper) ABSL_EXCLUSIVE_LOCK_FUNCTION(keeper.change_mutex_)
      : watched_(keeper.watchdog_, kWriting), mutex_(keeper.change_mutex_) {
    keeper.change_mutex_.lock();
  }
  ~Turn() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  const Watchdog::Scope watched_;
  Mutex& mutex_;
};

Keeper::Keeper(Disk& disk, Watchdog& watchdog, Paths paths, Config config, Listener listener)
    : watchdog_(watchdog),
      listener_(std::move(listener)),
      store_(disk, std::move(paths)),
      config_(std::move(config)),
      snapshot_(std::make_shared<const Snapshot>()) {}

absl::Status Keeper::Open(const Machine& machine, const std::vector<Claim>& adopted,
                          const CpuSet& off_limits) {
  const Turn turn(*this);
  machine_ = machine;
  off_limits_ = off_limits;
  ASSIGN_OR_RETURN(const Ledger stored, store_.Load());
  Snapshot loaded{.ledger = stored};
  for (const Claim& claim : adopted) {
    loaded.ledger.try_emplace(claim.ref.uid, std::make_shared<const Claim>(claim));
  }
  ASSIGN_OR_RETURN(Transition transition, FitToMachine(loaded, machine_, config_, off_limits_));
  // An ordinary restart writes nothing, so a full disk does not keep containers from being pinned.
  if (transition.next.ledger != stored) RETURN_IF_ERROR(store_.Commit(transition.next.ledger));
  SwapIn(std::move(transition));
  return absl::OkStatus();
}

std::shared_ptr<const Snapshot> Keeper::snapshot() const {
  const MutexLock lock(snapshot_mutex_);
  return snapshot_;
}

absl::StatusOr<std::shared_ptr<const Claim>> Keeper::Prepare(
    const Allocation& allocation, const std::function<bool()>& cancelled) {
  RETURN_IF_ERROR(CheckNames(allocation.claim));
  RETURN_IF_ERROR(watchdog_.Progress(kWriting));
  const std::string& uid = allocation.claim.ref.uid;
  const Turn turn(*this);
  const std::shared_ptr<const Snapshot> now = snapshot();
  const auto known = now->ledger.find(uid);
  const bool is_known = known != now->ledger.end();
  if (is_known && IsPreparedAs(*known->second, allocation)) return Repeat(uid);

  ASSIGN_OR_RETURN(Transition transition, PlanGrant(*now, allocation));
  std::shared_ptr<const Claim> claim = transition.next.ledger.at(uid);
  if (is_known) files_stale_ = true;
  // The files come first: they mean nothing until the ledger has the claim, whereas a grant without
  // them would hold CPUs that no container can use.
  absl::Status status = store_.WriteFiles(machine_, *claim);
  if (status.ok()) status = Commit(std::move(transition), cancelled);
  if (status.ok()) return claim;
  files_stale_ = !store_.Reconcile(machine_, now->ledger).ok();
  return status;
}

absl::StatusOr<std::shared_ptr<const Claim>> Keeper::PrepareAgain(std::string_view uid) {
  RETURN_IF_ERROR(watchdog_.Progress(kWriting));
  const Turn turn(*this);
  const std::shared_ptr<const Snapshot> now = snapshot();
  const auto known = now->ledger.find(uid);
  if (known == now->ledger.end()) return absl::NotFoundError("the claim is not prepared");
  return Repeat(known->first);
}

// The kubelet also repeats a Prepare for a claim that is in use, so that alone proves nothing.
absl::StatusOr<std::shared_ptr<const Claim>> Keeper::Repeat(const std::string& uid) {
  // The pod can start on what it has. Checkpoint() retries.
  if (snapshot()->stranded.contains(uid)) MendIdleClaims().IgnoreError();
  std::shared_ptr<const Claim> claim = snapshot()->ledger.at(uid);
  RETURN_IF_ERROR(store_.WriteFiles(machine_, *claim));
  return claim;
}

absl::StatusOr<CpuSet> Keeper::Unprepare(std::string_view uid, const Claim* only_if) {
  RETURN_IF_ERROR(watchdog_.Progress(kWriting));
  const Turn turn(*this);
  const std::shared_ptr<const Snapshot> now = snapshot();
  const auto known = now->ledger.find(uid);
  if (known == now->ledger.end() || (only_if && only_if != known->second.get())) return CpuSet();
  const Claim& claim = *known->second;
  Transition transition{.next = *now};
  transition.next.ledger.erase(claim.ref.uid);
  transition.next.stranded.erase(claim.ref.uid);

  // The files go first, so that a rebuilt ledger cannot bring the claim back.
  absl::Status status = store_.RemoveFiles(claim);
  if (status.ok()) status = Commit(std::move(transition));
  if (!status.ok()) {
    files_stale_ = true;
    return status;
  }
  if (!now->stranded.empty()) Refit({}).IgnoreError();  // There may be room. Checkpoint() retries.
  return claim.cpus();
}

absl::Status Keeper::LeaveMountsToNri(const Claim& claim) {
  const Turn turn(*this);
  Transition transition{.next = *snapshot()};
  const auto known = transition.next.ledger.find(claim.ref.uid);
  if (known == transition.next.ledger.end() || known->second.get() != &claim) {
    return absl::OkStatus();
  }
  Claim changed = claim;
  changed.mounts_left_to_nri = true;
  known->second = std::make_shared<const Claim>(std::move(changed));
  files_stale_ = true;
  return Commit(std::move(transition));
}

absl::Status Keeper::SetMachine(const Machine& machine, const CpuSet& off_limits) {
  const Turn turn(*this);
  if (machine == machine_ && off_limits == off_limits_) return MendIdleClaims();
  machine_ = machine;
  off_limits_ = off_limits;
  files_stale_ = true;  // The specs describe the NUMA nodes too.
  return Refit(IdleClaims());
}

absl::Status Keeper::SetKubeletReservedCpus(const CpuSet& cpus) {
  if (snapshot()->layout->config.kubelet_reserved_cpus == cpus) return absl::OkStatus();
  RETURN_IF_ERROR(watchdog_.Progress(kWriting));
  const Turn turn(*this);
  config_.kubelet_reserved_cpus = cpus;
  return Refit(IdleClaims());
}

void Keeper::SetIdleClaims(std::set<std::string> uids) {
  const MutexLock lock(snapshot_mutex_);
  idle_ = std::move(uids);
}

std::set<std::string> Keeper::IdleClaims() const {
  const MutexLock lock(snapshot_mutex_);
  return idle_;
}

absl::Status Keeper::Checkpoint() {
  absl::Status status;
  const Store* store = nullptr;
  {
    const Turn turn(*this);
    status = StoreWhatIsPending();
    if (!std::exchange(needs_sync_, false)) return status;
    store = &store_;
  }
  absl::Status synced;
  {
    const Watchdog::Scope watched(watchdog_, "syncing the ledger");
    synced = store->Sync();  // Changes need not wait for the device.
  }
  const Turn turn(*this);
  needs_sync_ |= !synced.ok();
  status.Update(synced);
  return status;
}

absl::Status Keeper::ReconcileFiles() {
  const Turn turn(*this);
  absl::Status status = store_.Reconcile(machine_, snapshot()->ledger);
  files_stale_ = !status.ok();
  return status;
}

absl::Status Keeper::StoreWhatIsPending() {
  absl::Status status;
  if (store_.WasDisturbed()) {
    status = store_.Commit(snapshot()->ledger);
    if (status.ok()) {
      spdlog::warn("restored the ledger, which something else had removed or changed");
    }
    needs_sync_ = true;
  }
  status.Update(needs_refit_ ? Refit(IdleClaims()) : MendIdleClaims());
  return status;
}

absl::Status Keeper::Refit(const std::set<std::string>& idle) {
  needs_refit_ = true;
  ASSIGN_OR_RETURN(Transition transition,
                   FitToMachine(*snapshot(), machine_, config_, off_limits_, idle));
  RETURN_IF_ERROR(Commit(std::move(transition)));
  needs_refit_ = false;
  return absl::OkStatus();
}

// Unlike Refit(), this runs again and again, so the listener hears only of a move.
absl::Status Keeper::MendIdleClaims() {
  const std::shared_ptr<const Snapshot> now = snapshot();
  if (now->stranded.empty()) return absl::OkStatus();
  const std::set<std::string> idle = IdleClaims();
  const auto is_idle = [&](const auto& entry) { return idle.contains(entry.first); };
  if (std::ranges::none_of(now->stranded, is_idle)) return absl::OkStatus();
  ASSIGN_OR_RETURN(Transition transition, FitToMachine(*now, machine_, config_, off_limits_, idle));
  return transition.moved.empty() ? absl::OkStatus() : Commit(std::move(transition));
}

absl::Status Keeper::Commit(Transition transition, const std::function<bool()>& cancelled) {
  if (transition.next.ledger != snapshot()->ledger) {
    RETURN_IF_ERROR(store_.Commit(transition.next.ledger, cancelled));
    needs_sync_ = true;
  }
  // A stale spec does no harm until it is reconciled: NRI sets the variables from the ledger.
  for (const Moved& moved : transition.moved) {
    if (!store_.WriteFiles(machine_, *moved.claim).ok()) files_stale_ = true;
  }
  SwapIn(std::move(transition));
  return absl::OkStatus();
}

void Keeper::SwapIn(Transition transition) {
  const auto after = std::make_shared<const Snapshot>(std::move(transition.next));
  std::shared_ptr<const Snapshot> before;
  {
    const MutexLock lock(snapshot_mutex_);
    before = std::exchange(snapshot_, after);
  }
  listener_({*before, after, transition.moved, transition.cause});
}

}  // namespace dra_cpu::state
