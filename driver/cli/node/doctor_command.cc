#include <algorithm>

#include "absl/strings/ascii.h"
#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/node/checkup.h"
#include "driver/cli/print/wrap.h"
#include "driver/ledger/format.h"
#include "driver/ledger/layout.h"
#include "driver/runtime/cpu_manager.h"

namespace dra_cpu::cli {
namespace {

absl::Status TryLayout(const Arguments& arguments, Examination& found) {
  ASSIGN_OR_RETURN(const Config config, LoadConfig(arguments.config));
  found.configured_pinning = config.pinning;
  ASSIGN_OR_RETURN(Machine machine, ReadMachine(arguments.paths.host_root, config.memory_nodes));
  ASSIGN_OR_RETURN(const auto layout, ledger::MakeLayout(std::move(machine), config));
  found.layout_warning = ledger::LayoutWarning(*layout);
  return absl::OkStatus();
}

absl::StatusOr<size_t> CountLedgerClaims(const Paths& paths) {
  ASSIGN_OR_RETURN(const model::Ledger ledger, ledger::ReadLedger(paths.ledger()));
  return ledger.size();
}

Examination ExamineNode(const Arguments& arguments) {
  namespace fs = std::filesystem;
  const Paths& paths = arguments.paths;
  std::error_code absent;
  Examination found{
      .paths = paths,
      .report = publish::FetchReport(paths.report_socket()),
      .cpu_manager_policy = runtime::CheckCpuManagerPolicy(paths),
      .ledger_claims = CountLedgerClaims(paths),
      .has_nri_socket = fs::is_socket(paths.nri_socket, absent),
      .has_plugin_registry = fs::is_directory(paths.registration_socket().parent_path(), absent),
      .has_registration_socket = fs::is_socket(paths.registration_socket(), absent)};
  found.layout = TryLayout(arguments, found);
  if (found.report.ok())
    found.kubelet_settings = runtime::FetchKubeletConfig(found.report->node_name);
  return found;
}

std::string ResultName(Check::Result result) {
  switch (result) {
    case Check::Result::kOk:
      return "ok";
    case Check::Result::kSkipped:
      return "skipped";
    case Check::Result::kWarning:
      return "warning";
    case Check::Result::kFailed:
      break;
  }
  return "failed";
}

}  // namespace

absl::Status DoctorCommand(const Arguments& arguments, std::ostream& out) {
  const std::vector<Check> checks = JudgeNode(ExamineNode(arguments));
  const auto failures = std::ranges::count(checks, Check::Result::kFailed, &Check::result);
  Json document = {{"healthy", failures == 0}};
  Rows rows = {{"CHECK", "RESULT", "DETAIL"}};
  for (const Check& check : checks) {
    const std::string result = ResultName(check.result);
    document["checks"].push_back(
        {{"name", check.name}, {"result", result}, {"detail", check.detail}});
    const bool failed = check.result == Check::Result::kFailed;
    rows.push_back({check.name, failed ? absl::AsciiStrToUpper(result) : result, check.detail});
  }
  Print(out, arguments.format, document, [&] { PrintTable(out, FitToScreen(rows)); });
  if (failures == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrFormat("%d of %d checks failed", failures, checks.size()));
}

}  // namespace dra_cpu::cli
