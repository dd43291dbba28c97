#include "driver/daemon/standby.h"

#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/enforce/release.h"
#include "driver/ledger/store.h"
#include "driver/publish/slices/devices.h"
#include "driver/publish/slices/external.h"

namespace dra_cpu::daemon {

namespace {

bool IsAutomatic(const model::Ledger::value_type& entry) { return entry.second->automatic(); }

bool HasAutoClaims(const Paths& paths) {
  return std::ranges::any_of(ledger::ReadLedger(paths.ledger()).value_or(model::Ledger()),
                             IsAutomatic);
}

}  // namespace

absl::Status CheckTakeover(const Settings& settings, api::Client& client) {
  const Paths& paths = settings.paths;
  ASSIGN_OR_RETURN(Machine machine, ReadMachine(paths.host_root, settings.config.memory_nodes));
  ledger::Snapshot idle;
  ASSIGN_OR_RETURN(idle.layout, ledger::MakeLayout(std::move(machine), settings.config));
  RETURN_IF_ERROR(slices::CheckCpuListsFit(slices::MakeDevices(idle, {}).cpus));
  // A ledger that is missing or damaged is rebuilt. One of a newer format cannot be.
  const absl::Status ledger = ledger::ReadLedger(paths.ledger()).status();
  if (absl::IsFailedPrecondition(ledger)) return absl::FailedPreconditionError(ledger.message());
  if (std::error_code absent;
      settings.config.pinning == Pinning::kNri && !is_socket(paths.nri_socket, absent)) {
    return absl::UnavailableError(absl::StrFormat(
        "there is no NRI socket at %s; check the chart's nriSocket", paths.nri_socket.native()));
  }
  return Within("cannot list the ResourceSlices",
                client.Get(std::string(kResourceApi) + "/resourceslices?limit=1").status());
}

absl::Status EndAutoClaims(Disk& disk, const Paths& paths) {
  if (!HasAutoClaims(paths)) return absl::OkStatus();
  ledger::Store store(disk, paths);
  ASSIGN_OR_RETURN(model::Ledger claims, store.Load());
  std::erase_if(claims, IsAutomatic);
  return store.Commit(claims);
}

absl::Status HandOverToKubelet(const Settings& settings, Disk& disk, const model::Pods& pods) {
  if (!HasAutoClaims(settings.paths)) return absl::OkStatus();
  ASSIGN_OR_RETURN(Machine machine, ReadMachine(settings.paths.host_root));
  absl::Status status =
      enforce::RestoreLimits(settings.paths, std::move(machine), pods, settings.pod_uid);
  status.Update(EndAutoClaims(disk, settings.paths));
  return status;
}

}  // namespace dra_cpu::daemon
