#include <utility>

#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/node/node_status.h"
#include "driver/config/config.h"
#include "driver/daemon/report.h"
#include "driver/state/layout.h"
#include "driver/state/ledger_format.h"

namespace dra_cpu::cli {
namespace {

void CompleteFromDaemon(daemon::Report report, NodeStatus& status) {
  status.daemon_running = true;
  status.node_name = std::move(report.node_name);
  status.reserved = std::move(report.reserved);
  status.floor = std::move(report.floor);
  status.pool = std::move(report.runtime.pool);
  status.containers = std::move(report.runtime.containers);
  status.notes = std::move(report.warnings);
  for (const pinning::Violation& violation : report.runtime.violations) {
    status.notes.push_back(violation.ToString());
  }
  if (report.pinning == Pinning::kOff) {
    status.notes.emplace_back("pinning is off, so nothing keeps containers on these CPUs");
  } else if (!report.runtime.blind.empty()) {
    status.notes.push_back("what the containers really have is unknown: " + report.runtime.blind);
  }
  for (const daemon::Condition& condition : report.conditions) {
    if (!condition.problem.empty()) status.notes.push_back(condition.problem);
  }
}

absl::Status CompleteFromConfig(const Arguments& arguments, const Config& config,
                                NodeStatus& status) {
  const CpuSet claimed = state::ClaimedCpus(status.machine, config, status.ledger);
  ASSIGN_OR_RETURN(const auto layout, state::MakeLayout(status.machine, config, claimed));
  status.reserved = layout->reserved;
  status.floor = layout->floor;
  status.pool = layout->shareable - claimed;
  status.notes.push_back(
      absl::StrFormat("the daemon does not answer, so what the containers really have is unknown, "
                      "and the floor and the reserved CPUs are %s; `dra-cpu doctor` says more",
                      arguments.config.empty() ? "the defaults (pass its --config)"
                                               : "those of " + arguments.config.string()));
  return absl::OkStatus();
}

}  // namespace

absl::Status StatusCommand(const Arguments& arguments, std::ostream& out) {
  const Paths& paths = arguments.paths;
  NodeStatus status;
  ASSIGN_OR_RETURN(const Config config, LoadConfig(arguments.config));
  status.config = config;
  ASSIGN_OR_RETURN(status.machine, ReadMachine(paths.host_root, config.memory_nodes));
  absl::StatusOr<daemon::Report> report = daemon::FetchReport(paths.report_socket());
  absl::StatusOr<state::Ledger> ledger = state::ReadLedger(paths.ledger());
  if (ledger.ok()) {
    status.ledger = *std::move(ledger);
  } else if (!absl::IsNotFound(ledger.status())) {
    return ledger.status();
  } else if (!report.ok()) {
    return absl::NotFoundError(absl::StrFormat(
        "there is no driver here: no daemon answers, and there is no ledger at %s; run this on a "
        "node that has the driver, with the daemon's --kubelet-root-dir",
        paths.ledger().string()));
  }
  if (report.ok()) {
    CompleteFromDaemon(*std::move(report), status);
  } else {
    RETURN_IF_ERROR(CompleteFromConfig(arguments, config, status));
  }
  Print(out, arguments.format, StatusDocument(status),
        [&] { PrintStatus(out, status, arguments.colour ? Colour::kOn : Colour::kOff); });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
