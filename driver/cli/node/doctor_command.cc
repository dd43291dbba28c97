#include <cstdlib>

#include "driver/api/connect.h"
#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/node/checkup.h"
#include "driver/cli/print/checks.h"
#include "driver/cluster/rollout.h"
#include "driver/ledger/format.h"
#include "driver/ledger/layout.h"
#include "driver/publish/slices/device_memory.h"
#include "driver/runtime/cpu_manager.h"

namespace dra_cpu::cli {
namespace {

absl::Status TryLayout(const Arguments& arguments, Config& config, Examination& found) {
  ASSIGN_OR_RETURN(config, LoadConfig(arguments.config));
  found.configured_pinning = config.pinning;
  ASSIGN_OR_RETURN(found.machine, ReadMachine(arguments.paths.host_root, config.memory_nodes));
  ASSIGN_OR_RETURN(const auto layout, ledger::MakeLayout(found.machine, config));
  found.layout_warning = ledger::LayoutWarning(*layout);
  return absl::OkStatus();
}

absl::StatusOr<size_t> CountLedgerClaims(const Paths& paths) {
  ASSIGN_OR_RETURN(const model::Ledger ledger, ledger::ReadLedger(paths.ledger()));
  return ledger.size();
}

absl::StatusOr<std::vector<bool>> ReviewOwnAccess(api::Client& client,
                                                  const cluster::Permissions& permissions) {
  std::vector<bool> allowed;
  for (const cluster::Permission& permission : permissions) {
    ASSIGN_OR_RETURN(
        const Json review,
        client.Send({api::Method::kPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                     cluster::AccessReview(permission)}));
    allowed.push_back(IsTrueAt(review, "status", "allowed"));
  }
  return allowed;
}

// In the daemon's pod this has the daemon's credentials. Elsewhere it uses only a kubeconfig that
// it is given, since the one in a home folder may be for another cluster.
void AskApiServer(const Config& config, const std::string& node_name, Examination& found) {
  const bool in_pod = !OwnPodUid().empty();
  const bool needs_node = !slices::DeviceMemoryOf(found.machine).nodes.empty();
  const bool has_kubeconfig = !config.kubeconfig.empty() || std::getenv("KUBECONFIG") != nullptr;
  found.node =
      absl::FailedPreconditionError("it needs the daemon's pod, or KUBECONFIG and NODE_NAME");
  if (node_name.empty() || !(in_pod || (needs_node && has_kubeconfig))) return;

  const absl::StatusOr<api::Connection> connection =
      api::Connect({.kubeconfig = config.kubeconfig, .timeout = std::chrono::seconds(3)});
  if (!connection.ok()) {
    found.node = connection.status();
    if (in_pod) found.missing_permissions = connection.status();
    return;
  }
  api::Client& client = *connection->client;
  if (needs_node) found.node = client.Get("/api/v1/nodes/" + api::Escape(node_name));
  if (!in_pod) return;
  const char* reschedule = std::getenv("DRA_CPU_RESCHEDULE");
  found.missing_permissions = cluster::MissingPermissions(
      {.auto_claims = config.auto_claims.enabled,
       .reschedules = reschedule != nullptr && std::string_view(reschedule) == "true"},
      [&](const cluster::Permissions& needed) { return ReviewOwnAccess(client, needed); });
  if (found.missing_permissions->ok())
    found.rollout = cluster::CheckSuccessors(client, node_name, OwnPodUid());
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
  Config config;
  found.layout = TryLayout(arguments, config, found);
  AskApiServer(config, found.report.ok() ? found.report->node_name : NodeName(arguments, config),
               found);
  if (found.report.ok())
    found.kubelet_settings = runtime::FetchKubeletConfig(found.report->node_name);
  return found;
}

}  // namespace

absl::Status DoctorCommand(const Arguments& arguments, std::ostream& out) {
  const std::vector<Check> checks = JudgeNode(ExamineNode(arguments));
  Print(out, arguments.format, ChecksDocument(checks), [&] { PrintChecks(out, checks); });
  return VerdictOn(checks);
}

}  // namespace dra_cpu::cli
