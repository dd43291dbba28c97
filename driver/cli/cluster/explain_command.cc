#include "absl/strings/strip.h"
#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/print/explanation_text.h"
#include "driver/cluster/explanation.h"

namespace dra_cpu::cli {

absl::Status ExplainCommand(const Arguments& arguments, const ClusterAccess& access,
                            std::ostream& out) {
  const std::string name(
      absl::StripPrefix(arguments.operand, "pod/"));  // As kubectl -o name prints it.
  ASSIGN_OR_RETURN(const cluster::PodFacts facts,
                   cluster::GatherPodFacts(*access.reader, access.name_space, name));
  const Json explanation = cluster::ExplainPod(facts);
  Print(out, arguments.format, explanation, [&] { PrintExplanation(out, explanation); });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
