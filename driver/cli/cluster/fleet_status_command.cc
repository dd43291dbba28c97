#include <algorithm>

#include "absl/strings/ascii.h"
#include "driver/base/status.h"
#include "driver/cli/cluster/fan_out.h"
#include "driver/cli/commands.h"
#include "driver/cli/print/wrap.h"
#include "topology/cpu_set.h"

namespace dra_cpu::cli {
namespace {

std::vector<std::string> StatusRow(const Json& answer) {
  const std::string node = TextAt(answer, "node");
  if (answer.contains("error"))
    return {node, "-", "-", "-", "-", "-", "(no answer: " + TextAt(answer, "error") + ")"};
  std::vector<std::string> row = {node, std::to_string(At(answer, "claims").size())};
  for (const char* key : {"claimed", "pool", "floor", "reserved"})
    row.push_back(std::to_string(CpuSet::Parse(TextAt(answer, key)).value_or(CpuSet()).size()));
  if (!IsTrueAt(answer, "daemonRunning")) {
    row.emplace_back("(daemon down: from its ledger)");
  } else if (const size_t notes = At(answer, "notes").size(); notes > 0) {
    row.push_back(absl::StrFormat("(%s: see --node %s)", Counted(notes, "note"), node));
  }
  return row;
}

// The node's own picture.
absl::Status PrintOneStatus(const Arguments& arguments, const api::Kubectl& kubectl,
                            const ChosenNodes& nodes, std::ostream& out, std::ostream& err) {
  ASSIGN_OR_RETURN(std::string text,
                   Within("node " + arguments.only_node + " did not answer",
                          RunOnNodes(arguments, kubectl, nodes, {"status"}, err).begin()->second));
  std::ranges::replace_if(text, [](char c) { return c != '\n' && absl::ascii_iscntrl(c); }, '?');
  out << text;
  return absl::OkStatus();
}

}  // namespace

absl::Status FleetStatusCommand(const Arguments& arguments, api::Kubectl& kubectl,
                                std::ostream& out, std::ostream& err) {
  ASSIGN_OR_RETURN(const ChosenNodes nodes, ChooseNodesToAsk(arguments, kubectl));
  if (!arguments.only_node.empty() && arguments.format == Format::kTable)
    return PrintOneStatus(arguments, kubectl, nodes, out, err);
  const Json answers = AskNodes(arguments, kubectl, nodes, {"status"}, err);
  Print(out, arguments.format, {{"nodes", answers}, {"nodesWithoutDaemon", nodes.without_daemon}},
        [&] {
          Rows rows = {{"NODE", "CLAIMS", "CLAIMED", "POOL", "FLOOR", "RESERVED"}};
          for (const Json& answer : answers) rows.push_back(StatusRow(answer));
          PrintTable(out, rows);
          PrintNodesWithoutDaemon(out, nodes);
        });
  return CheckAllAnswered(answers);
}

}  // namespace dra_cpu::cli
