#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/print/explanation_text.h"
#include "driver/cluster/explanation.h"
#include "driver/cluster/workload.h"

namespace dra_cpu::cli {
namespace {

absl::StatusOr<Json> Explain(const ClusterAccess& access, const std::string& pod,
                             cluster::SharedFacts& shared) {
  ASSIGN_OR_RETURN(const cluster::PodFacts facts,
                   cluster::GatherPodFacts(*access.reader, access.name_space, pod, shared));
  return cluster::ExplainPod(facts);
}

// A table shows each pod as soon as it is explained.
absl::Status ExplainWorkload(const Arguments& arguments, const ClusterAccess& access,
                             const cluster::Workload& workload, std::ostream& out) {
  const bool as_table = arguments.format == Format::kTable;
  if (as_table) {
    out << absl::StrFormat("%s %s/%s has %s.\n", workload.kind, access.name_space, workload.name,
                           Counted(workload.pods.size(), "pod"));
    for (const std::string& failure : workload.failures) PrintTable(out, {{"  Why: ", failure}});
  }
  Json document = {{"kind", workload.kind},
                   {"namespace", access.name_space},
                   {"name", workload.name},
                   {"failures", workload.failures},
                   {"pods", Json::array()}};
  cluster::SharedFacts shared;
  for (const std::string& pod : workload.pods) {
    absl::StatusOr<Json> explanation = Explain(access, pod, shared);
    if (absl::IsNotFound(explanation.status())) continue;  // It has gone meanwhile.
    RETURN_IF_ERROR(explanation.status());
    if (as_table) PrintExplanation(out << '\n', *explanation);
    out.flush();
    document["pods"].push_back(*std::move(explanation));
  }
  Print(out, arguments.format, document, [] {});
  return absl::OkStatus();
}

}  // namespace

absl::Status ExplainCommand(const Arguments& arguments, const ClusterAccess& access,
                            std::ostream& out) {
  ASSIGN_OR_RETURN(const cluster::Workload workload,
                   cluster::FindWorkload(*access.reader, access.name_space, arguments.operand));
  if (workload.kind != "Pod") return ExplainWorkload(arguments, access, workload, out);
  cluster::SharedFacts shared;
  ASSIGN_OR_RETURN(const Json explanation, Explain(access, workload.name, shared));
  Print(out, arguments.format, explanation, [&] { PrintExplanation(out, explanation); });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
