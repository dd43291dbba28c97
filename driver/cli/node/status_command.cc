#include <utility>

#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/node/status_view.h"
#include "driver/config/config.h"
#include "driver/ledger/format.h"
#include "driver/ledger/layout.h"
#include "driver/publish/report.h"

namespace dra_cpu::cli {
namespace {

void CompleteFromDaemon(publish::Report report, StatusView& status) {
  status.daemon_running = true;
  status.node_name = std::move(report.node_name);
  status.reserved = std::move(report.reserved);
  status.floor = std::move(report.floor);
  status.pool = std::move(report.status.pool);
  status.containers = std::move(report.status.containers);
  for (const model::Finding& finding : report.status.findings) {
    if (finding.severity >= model::Severity::kWarning &&
        std::ranges::count(status.notes, finding.ToString()) == 0) {
      status.notes.push_back(finding.ToString());
    }
  }
  if (report.pinning == Pinning::kOff) {
    status.notes.emplace_back("pinning is off, so nothing keeps containers on these CPUs");
  } else if (!report.status.containers_unknown.empty()) {
    status.notes.push_back("what the containers really have is unknown: " +
                           report.status.containers_unknown);
  }
  for (const auto& [name, problem] : report.status.conditions.Unmet())
    status.notes.push_back(problem);
}

absl::Status CompleteFromConfig(const Arguments& arguments, const Config& config,
                                StatusView& status) {
  const CpuSet claimed = ledger::ClaimedCpus(status.machine, config, status.ledger);
  ASSIGN_OR_RETURN(const auto layout, ledger::MakeLayout(status.machine, config, claimed, {},
                                                         model::SharedParts(status.ledger)));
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
  StatusView status;
  ASSIGN_OR_RETURN(const Config config, LoadConfig(arguments.config));
  status.config = config;
  ASSIGN_OR_RETURN(status.machine, ReadMachine(paths.host_root, config.memory_nodes));
  absl::StatusOr<publish::Report> report = publish::FetchReport(paths.report_socket());
  absl::StatusOr<model::Ledger> ledger = ledger::ReadLedger(paths.ledger());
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
