#include "driver/base/status.h"
#include "driver/cli/cluster/fan_out.h"
#include "driver/cli/commands.h"
#include "driver/cli/print/usage_table.h"

namespace dra_cpu::cli {

absl::Status FleetTopCommand(const Arguments& arguments, api::Kubectl& kubectl, std::ostream& out,
                             std::ostream& err) {
  ASSIGN_OR_RETURN(const ChosenNodes nodes, ChooseNodesToAsk(arguments, kubectl));
  Arguments patient = arguments;
  patient.timeout += arguments.interval;
  Json answers =
      AskNodes(patient, kubectl, nodes,
               {"top", absl::StrFormat("--interval=%dms", arguments.interval.count())}, err);
  Json claims = Json::array();
  for (Json& answer : answers) {
    for (Json claim : At(answer, "claims")) {
      const bool wanted =
          arguments.name_space.empty() || TextAt(claim, "namespace") == arguments.name_space;
      if (!wanted || !claim.is_object()) continue;
      claim["node"] = At(answer, "node");
      claims.push_back(std::move(claim));
    }
    answer.erase("claims");
  }
  const Json document = {
      {"claims", claims}, {"nodes", answers}, {"nodesWithoutDaemon", nodes.without_daemon}};
  Print(out, arguments.format, document, [&] {
    PrintUsage(out, claims, answers);
    PrintNodesWithoutDaemon(out, nodes);
  });
  return CheckAllAnswered(answers);
}

}  // namespace dra_cpu::cli
