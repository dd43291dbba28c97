#include "driver/state/keeper.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::state {

Keeper::Keeper(Disk& disk, Paths paths, Config config, Listener listener)
    : config_(std::move(config)),
      listener_(std::move(listener)),
      store_(disk, std::move(paths)),
      snapshot_(std::make_shared<const Snapshot>()) {}

absl::Status Keeper::Open(const Machine& machine, const std::vector<Claim>& adopted) {
  const std::lock_guard lock(change_mutex_);
  machine_ = machine;
  ASSIGN_OR_RETURN(const Ledger stored, store_.Load());
  Snapshot loaded{.ledger = stored};
  for (const Claim& claim : adopted) {
    loaded.ledger.try_emplace(claim.ref.uid, std::make_shared<const Claim>(claim));
  }
  ASSIGN_OR_RETURN(Transition transition, Settle(loaded, machine_, config_));
  // An ordinary restart writes nothing, so a full disk does not keep containers from being pinned.
  if (transition.next.ledger != stored) RETURN_IF_ERROR(store_.Commit(transition.next.ledger));
  unsynced_ = true;
  files_stale_ = !store_.Reconcile(machine_, transition.next.ledger).ok();
  Announce(std::move(transition));
  return absl::OkStatus();
}

std::shared_ptr<const Snapshot> Keeper::snapshot() const {
  const std::lock_guard lock(snapshot_mutex_);
  return snapshot_;
}

absl::StatusOr<std::shared_ptr<const Claim>> Keeper::Prepare(const Allocation& allocation) {
  RETURN_IF_ERROR(CheckNames(allocation.claim));
  const std::string& uid = allocation.claim.ref.uid;
  const std::lock_guard lock(change_mutex_);
  const auto known = snapshot_->ledger.find(uid);
  const bool is_known = known != snapshot_->ledger.end();
  if (is_known && IsPreparedAs(*known->second, allocation)) {
    RETURN_IF_ERROR(store_.WriteFiles(machine_, *known->second));
    return known->second;
  }

  ASSIGN_OR_RETURN(Transition transition, Admit(*snapshot_, allocation));
  std::shared_ptr<const Claim> claim = transition.next.ledger.at(uid);
  // The files come first: they mean nothing until the ledger has the claim, whereas a grant without
  // them would hold CPUs that no container can use.
  absl::Status status = store_.WriteFiles(machine_, *claim);
  if (status.ok()) status = Commit(std::move(transition));
  files_stale_ |= is_known;
  if (status.ok()) return claim;
  files_stale_ = !store_.Reconcile(machine_, snapshot_->ledger).ok();
  return status;
}

absl::StatusOr<std::shared_ptr<const Claim>> Keeper::Recall(std::string_view uid) {
  const std::lock_guard lock(change_mutex_);
  const auto known = snapshot_->ledger.find(uid);
  if (known == snapshot_->ledger.end()) return absl::NotFoundError("the claim is not prepared");
  RETURN_IF_ERROR(store_.WriteFiles(machine_, *known->second));
  return known->second;
}

absl::StatusOr<CpuSet> Keeper::Release(std::string_view uid, const Claim* only_if) {
  const std::lock_guard lock(change_mutex_);
  const auto known = snapshot_->ledger.find(uid);
  if (known == snapshot_->ledger.end() || (only_if && only_if != known->second.get())) {
    return CpuSet();
  }
  const std::shared_ptr<const Claim> claim = known->second;
  const bool any_stranded = !snapshot_->stranded.empty();
  Transition transition{.next = *snapshot_};
  transition.next.ledger.erase(claim->ref.uid);
  transition.next.stranded.erase(claim->ref.uid);

  // The files go first, so that a rebuilt ledger cannot bring the claim back.
  absl::Status status = store_.RemoveFiles(*claim);
  if (status.ok()) status = Commit(std::move(transition));
  files_stale_ |= !status.ok();
  RETURN_IF_ERROR(status);
  if (any_stranded) Resettle().IgnoreError();  // There may be room now. Tidy() retries a failure.
  return claim->cpus();
}

absl::Status Keeper::SetMachine(const Machine& machine) {
  const std::lock_guard lock(change_mutex_);
  if (machine == machine_) return absl::OkStatus();
  machine_ = machine;
  files_stale_ = true;  // The specs describe the NUMA nodes too.
  return Resettle();
}

absl::Status Keeper::Tidy() {
  std::unique_lock lock(change_mutex_);
  absl::Status status;
  if (store_.WasDisturbed()) {
    status = store_.Commit(snapshot_->ledger);
    if (status.ok())
      spdlog::warn("restored the ledger, which something else had removed or changed");
    unsynced_ = true;
  }
  if (unsettled_) status.Update(Resettle());
  if (files_stale_) {
    const absl::Status reconciled = store_.Reconcile(machine_, snapshot_->ledger);
    files_stale_ = !reconciled.ok();
    status.Update(reconciled);
  }
  if (!std::exchange(unsynced_, false)) return status;

  lock.unlock();
  const absl::Status synced = store_.Sync();
  lock.lock();
  unsynced_ |= !synced.ok();
  status.Update(synced);
  return status;
}

absl::Status Keeper::Resettle() {
  unsettled_ = true;
  ASSIGN_OR_RETURN(Transition transition, Settle(*snapshot_, machine_, config_));
  RETURN_IF_ERROR(Commit(std::move(transition)));
  unsettled_ = false;
  return absl::OkStatus();
}

absl::Status Keeper::Commit(Transition transition) {
  if (transition.next.ledger != snapshot_->ledger) {
    RETURN_IF_ERROR(store_.Commit(transition.next.ledger));
    unsynced_ = true;
  }
  // A stale spec does no harm until Tidy() mends it: NRI sets the variables from the ledger.
  for (const Moved& moved : transition.moved) {
    files_stale_ |= !store_.WriteFiles(machine_, *moved.claim).ok();
  }
  Announce(std::move(transition));
  return absl::OkStatus();
}

void Keeper::Announce(Transition transition) {
  const auto after = std::make_shared<const Snapshot>(std::move(transition.next));
  std::shared_ptr<const Snapshot> before;
  {
    const std::lock_guard lock(snapshot_mutex_);
    before = std::exchange(snapshot_, after);
  }
  listener_({*before, after, transition.moved, transition.cause});
}

}  // namespace dra_cpu::state
