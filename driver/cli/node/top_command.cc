#include <algorithm>
#include <cmath>
#include <thread>

#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/node/holders.h"
#include "driver/cli/print/usage_table.h"
#include "driver/ledger/format.h"
#include "driver/publish/report.h"

namespace dra_cpu::cli {
namespace {

// Adds what happened between two readings, in CPUs. A daemon that has restarted meanwhile counts
// from 0 again, which tells nothing.
void AddRates(const usage::ClaimUsage& before, const usage::ClaimUsage& after, Json& entry) {
  const double elapsed = after.elapsed - before.elapsed;
  if (elapsed <= 0) return;
  const auto add = [&](const char* key, std::optional<double> usage::ClaimUsage::* counter) {
    if (!(before.*counter) || !(after.*counter)) return;
    const double rate = std::max(*(after.*counter) - *(before.*counter), 0.0) / elapsed;
    entry[key] = std::round(rate * 1000) / 1000;
  };
  add("used", &usage::ClaimUsage::used);
  add("foreign", &usage::ClaimUsage::foreign);
  add("idle", &usage::ClaimUsage::idle);
  add("wait", &usage::ClaimUsage::wait);
}

Json UsageEntry(const Holder& holder, const usage::Usages& before, const usage::Usages& after) {
  const model::ObjectRef& ref = holder.claim->ref;
  Json entry = {{"namespace", ref.name_space},
                {"name", ref.name},
                {"uid", ref.uid},
                {"pods", holder.pods},
                {"cpus", holder.cpus.ToString()},
                {"count", holder.cpus.size()},
                {"lend", std::ranges::any_of(holder.claim->grants, [](const model::Grant& grant) {
                   return grant.options.lend;
                 })}};
  if (!after.contains(ref.uid)) return entry;
  const usage::ClaimUsage& now = after.at(ref.uid);
  if (before.contains(ref.uid)) AddRates(before.at(ref.uid), now, entry);
  if (now.remote_memory_bytes) entry["remoteMemory"] = *now.remote_memory_bytes;
  return entry;
}

template <typename T>
absl::StatusOr<T> FromDaemon(absl::StatusOr<T> answer) {
  if (answer.ok()) return answer;
  return absl::UnavailableError(Message(answer.status()) +
                                "; only the daemon measures, and `dra-cpu doctor` says more");
}

}  // namespace

absl::Status TopCommand(const Arguments& arguments, std::ostream& out) {
  const std::filesystem::path socket = arguments.paths.report_socket();
  ASSIGN_OR_RETURN(const usage::Usages before, FromDaemon(publish::FetchUsage(socket)));
  std::this_thread::sleep_for(arguments.interval);
  ASSIGN_OR_RETURN(const usage::Usages after, FromDaemon(publish::FetchUsage(socket)));
  ASSIGN_OR_RETURN(const publish::Report report, FromDaemon(publish::FetchReport(socket)));
  absl::StatusOr<model::Ledger> ledger = ledger::ReadLedger(arguments.paths.ledger());
  if (absl::IsNotFound(ledger.status())) ledger.emplace();
  RETURN_IF_ERROR(ledger.status());

  Json claims = Json::array();
  for (const Holder& holder : HoldersOf(*ledger, report.status.containers)) {
    if (!holder.cpus.empty()) claims.push_back(UsageEntry(holder, before, after));
  }
  Print(out, arguments.format, {{"node", report.node_name}, {"claims", claims}},
        [&] { PrintUsage(out, claims); });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
