#include "driver/ledger/writer.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "driver/base/status.h"

namespace dra_cpu::ledger {
namespace {

constexpr std::string_view kWriting = "writing the ledger and the claims' files";

}  // namespace

std::vector<const model::Claim*> Change::NewGrants() const {
  std::vector<const model::Claim*> granted;
  if (before.layout == nullptr) return granted;  // The ledger has only been opened.
  for (const auto& [uid, claim] : after->ledger) {
    const auto had = before.ledger.find(uid);
    if (!claim->tentative && (had == before.ledger.end() || had->second->tentative)) {
      granted.push_back(claim.get());
    }
  }
  return granted;
}

// One caller's time with the ledger, which the watchdog sees.
class ABSL_SCOPED_LOCKABLE Writer::Turn {
 public:
  explicit Turn(Writer& writer) ABSL_EXCLUSIVE_LOCK_FUNCTION(writer.change_mutex_)
      : watched_(writer.watchdog_, kWriting), mutex_(writer.change_mutex_) {
    writer.change_mutex_.lock();
  }
  ~Turn() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }

 private:
  const Watchdog::Scope watched_;
  Mutex& mutex_;
};

Writer::Writer(Disk& disk, Watchdog& watchdog, Paths paths, Config config, Listener listener)
    : watchdog_(watchdog),
      listener_(std::move(listener)),
      store_(disk, std::move(paths)),
      config_(std::move(config)) {}

absl::Status Writer::Open(const Machine& machine, const std::vector<model::Claim>& adopted,
                          const CpuSet& off_limits) {
  const Turn turn(*this);
  machine_ = machine;
  off_limits_ = off_limits;
  ASSIGN_OR_RETURN(const model::Ledger stored, store_.Load());
  Snapshot loaded{.ledger = stored};
  for (const model::Claim& claim : adopted) {
    if (claim.automatic()) continue;
    loaded.ledger.try_emplace(claim.ref.uid, std::make_shared<const model::Claim>(claim));
  }
  const model::Ledger written = loaded.ledger;
  ASSIGN_OR_RETURN(const auto bare, MakeLayout(machine_, config_, {}, off_limits_));
  for (const model::Claim& claim : adopted) {
    if (claim.automatic()) AdoptPinned(*bare, claim, loaded.ledger);
  }
  ASSIGN_OR_RETURN(Transition transition, FitToMachine(loaded, machine_, config_, off_limits_));
  unstored_ = loaded.ledger != written;
  // An ordinary restart writes nothing, so a full disk does not keep containers from being pinned.
  if (written != stored || !transition.moved.empty()) {
    RETURN_IF_ERROR(store_.Commit(transition.next.ledger));
  }
  SwapIn(std::move(transition));
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const model::Claim>> Writer::Prepare(
    const Allocation& allocation, const std::function<bool()>& cancelled) {
  RETURN_IF_ERROR(model::CheckNames(allocation.claim));
  RETURN_IF_ERROR(watchdog_.Progress(kWriting));
  const std::string& uid = allocation.claim.ref.uid;
  const Turn turn(*this);
  const std::shared_ptr<const Snapshot> now = snapshot();
  const auto known = now->ledger.find(uid);
  const bool is_known = known != now->ledger.end();
  if (is_known && IsPreparedAs(*known->second, allocation)) return Repeat(uid);

  ASSIGN_OR_RETURN(Transition transition, PlanGrant(*now, allocation));
  std::shared_ptr<const model::Claim> claim = transition.next.ledger.at(uid);
  if (is_known) files_stale_ = true;
  // The files come first: they mean nothing until the ledger has the claim, whereas a grant without
  // them would hold CPUs that no container can use.
  absl::Status status = store_.WriteFiles(machine_, *claim);
  if (status.ok()) status = Commit(std::move(transition), cancelled);
  if (status.ok()) return claim;
  files_stale_ = !store_.Reconcile(machine_, now->ledger).ok();
  return status;
}

absl::StatusOr<std::shared_ptr<const model::Claim>> Writer::PrepareAgain(std::string_view uid) {
  RETURN_IF_ERROR(watchdog_.Progress(kWriting));
  const Turn turn(*this);
  const std::shared_ptr<const Snapshot> now = snapshot();
  const auto known = now->ledger.find(uid);
  if (known == now->ledger.end()) return absl::NotFoundError("the claim is not prepared");
  return Repeat(known->first);
}

// The kubelet also repeats a Prepare for a claim that is in use, so that alone proves nothing.
absl::StatusOr<std::shared_ptr<const model::Claim>> Writer::Repeat(const std::string& uid) {
  // The pod can start on what it has. Checkpoint() retries.
  if (snapshot()->stranded.contains(uid)) MendIdleClaims().IgnoreError();
  std::shared_ptr<const model::Claim> claim = snapshot()->ledger.at(uid);
  RETURN_IF_ERROR(store_.WriteFiles(machine_, *claim));
  return claim;
}

absl::StatusOr<CpuSet> Writer::Unprepare(std::string_view uid, const model::Claim* only_if) {
  RETURN_IF_ERROR(watchdog_.Progress(kWriting));
  const Turn turn(*this);
  const std::shared_ptr<const Snapshot> now = snapshot();
  const auto known = now->ledger.find(uid);
  if (known == now->ledger.end() || (only_if && only_if != known->second.get())) return CpuSet();
  const model::Claim& claim = *known->second;
  ASSIGN_OR_RETURN(Transition transition, PlanRemoval(*now, claim));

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

Refusals Writer::Assign(PodAllocation wanted, const std::function<bool()>& has_started) {
  const Turn turn(*this);
  if (has_started && has_started()) {
    std::erase_if(wanted.fresh, [&](const Allocation& fresh) {
      return snapshot()->ledger.contains(fresh.claim.ref.uid);
    });
  }
  Refusals refusals;
  Transition transition = PlanAutoClaims(*snapshot(), wanted, refusals);
  if (transition.next.ledger == snapshot()->ledger) return refusals;
  files_stale_ = files_stale_ || !transition.moved.empty();
  needs_refit_ |= !transition.next.stranded.empty();  // There may be room.
  unstored_ = true;
  SwapIn(std::move(transition));
  return refusals;
}

void Writer::StoreAssigned() {
  if (!unstored_) return;
  const Turn turn(*this);
  StoreWhatIsPending().IgnoreError();  // Checkpoint() tries again, and reports it.
}

absl::Status Writer::LeaveMountsToNri(const model::Claim& claim) {
  const Turn turn(*this);
  Transition transition{.next = *snapshot()};
  const auto known = transition.next.ledger.find(claim.ref.uid);
  if (known == transition.next.ledger.end() || known->second.get() != &claim) {
    return absl::OkStatus();
  }
  model::Claim changed = claim;
  changed.mounts_left_to_nri = true;
  known->second = std::make_shared<const model::Claim>(std::move(changed));
  files_stale_ = true;
  return Commit(std::move(transition));
}

absl::Status Writer::SetMachine(const Machine& machine, const CpuSet& off_limits) {
  const Turn turn(*this);
  if (machine == machine_ && off_limits == off_limits_) return MendIdleClaims();
  machine_ = machine;
  off_limits_ = off_limits;
  files_stale_ = true;  // The specs describe the NUMA nodes too.
  return Refit(idle_.Get());
}

absl::Status Writer::SetKubeletReservedCpus(const CpuSet& cpus) {
  if (snapshot()->layout->config.kubelet_reserved_cpus == cpus) return absl::OkStatus();
  RETURN_IF_ERROR(watchdog_.Progress(kWriting));
  const Turn turn(*this);
  config_.kubelet_reserved_cpus = cpus;
  return Refit(idle_.Get());
}

absl::Status Writer::Checkpoint() {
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

absl::Status Writer::ReconcileFiles() {
  const Turn turn(*this);
  absl::Status status = store_.Reconcile(machine_, snapshot()->ledger);
  files_stale_ = !status.ok();
  return status;
}

absl::Status Writer::StoreWhatIsPending() {
  absl::Status status;
  if (const bool disturbed = store_.WasDisturbed(); disturbed || unstored_) {
    status = store_.Commit(snapshot()->ledger);
    if (status.ok()) unstored_ = false;
    if (status.ok() && disturbed) {
      spdlog::warn("restored the ledger, which something else had removed or changed");
    }
    needs_sync_ = true;
  }
  status.Update(needs_refit_ ? Refit(idle_.Get()) : MendIdleClaims());
  return status;
}

absl::Status Writer::Refit(const std::set<std::string>& idle) {
  needs_refit_ = true;
  ASSIGN_OR_RETURN(Transition transition,
                   FitToMachine(*snapshot(), machine_, config_, off_limits_, idle));
  RETURN_IF_ERROR(Commit(std::move(transition)));
  needs_refit_ = false;
  return absl::OkStatus();
}

// Unlike Refit(), this runs again and again, so the listener hears only of a move.
absl::Status Writer::MendIdleClaims() {
  const std::shared_ptr<const Snapshot> now = snapshot();
  if (now->stranded.empty()) return absl::OkStatus();
  const std::set<std::string> idle = idle_.Get();
  const auto is_idle = [&](const auto& entry) { return idle.contains(entry.first); };
  if (std::ranges::none_of(now->stranded, is_idle)) return absl::OkStatus();
  ASSIGN_OR_RETURN(Transition transition, FitToMachine(*now, machine_, config_, off_limits_, idle));
  return transition.moved.empty() ? absl::OkStatus() : Commit(std::move(transition));
}

absl::Status Writer::Commit(Transition transition, const std::function<bool()>& cancelled) {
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

void Writer::SwapIn(Transition transition) {
  transition.next.revision = snapshot()->revision + 1;
  const auto after = std::make_shared<const Snapshot>(std::move(transition.next));
  const std::shared_ptr<const Snapshot> before = snapshot_.Set(after);
  listener_({*before, after, transition.moved, transition.cause});
}

}  // namespace dra_cpu::ledger
