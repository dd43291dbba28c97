#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "driver/api/connect.h"
#include "driver/base/status.h"
#include "driver/cli/commands.h"
#include "driver/cli/explanation.h"

namespace dra_cpu::cli {
namespace {

std::string DescribeAllocation(const Json& allocation) {
  const int64_t count = IntegerAt(allocation, "count").value_or(0);
  std::string line = absl::StrFormat("claim %s, request %s: ", TextAt(allocation, "claim"),
                                     TextAt(allocation, "request"));
  line += allocation.contains("cpus")
              ? absl::StrFormat("CPUs %s on NUMA node %s", TextAt(allocation, "cpus"),
                                TextAt(allocation, "numaNodes"))
              : absl::StrFormat("%d CPU%s of %s, ids not reported yet", count,
                                count == 1 ? "" : "s", TextAt(allocation, "device"));
  std::vector<std::string> containers;
  for (const Json& name : At(allocation, "containers")) containers.push_back(TextAt(name));
  return containers.empty() ? line : line + ", for " + absl::StrJoin(containers, " and ");
}

}  // namespace

void PrintExplanation(std::ostream& out, const Json& explanation) {
  // Events are free text from anyone in the namespace, and must not steer the terminal.
  const auto print = [&](const char* label, std::string text) {
    std::ranges::replace_if(text, absl::ascii_iscntrl, ' ');
    out << label << text << '\n';
  };
  print("Pod ", absl::StrFormat("%s/%s %s.", TextAt(explanation, "namespace"),
                                TextAt(explanation, "pod"), TextAt(explanation, "summary")));
  for (const Json& allocation : At(explanation, "allocations")) {
    print("  CPUs:  ", DescribeAllocation(allocation));
  }
  if (const auto free = IntegerAt(explanation, "nodeFreeCPUs")) {
    print("  Node:  ", absl::StrFormat("%d of its CPUs are not allocated to any claim", *free));
  }
  for (const Json& problem : At(explanation, "problems")) {
    print("  Why:   ", TextAt(problem, "cause"));
    print("  Fix:   ", TextAt(problem, "fix"));
  }
  for (const Json& event : At(explanation, "events")) {
    print("  Event: ", TextAt(event, "reason") + ": " + TextAt(event, "message"));
  }
  for (const Json& gap : At(explanation, "notChecked")) print("  Not checked: ", TextAt(gap));
}

absl::Status ExplainCommand(const Arguments& arguments, std::ostream& out) {
  ASSIGN_OR_RETURN(
      const api::Connection connection,
      api::Connect({.kubeconfig = arguments.kubeconfig, .context = arguments.context}));
  const std::string& name_space =
      arguments.name_space.empty() ? connection.default_namespace : arguments.name_space;
  const std::string name(
      absl::StripPrefix(arguments.operand, "pod/"));  // As kubectl -o name prints it.
  ASSIGN_OR_RETURN(const PodFacts facts, GatherPodFacts(*connection.client, name_space, name));
  const Json explanation = ExplainPod(facts);
  Print(out, arguments.format, explanation, [&] { PrintExplanation(out, explanation); });
  return absl::OkStatus();
}

}  // namespace dra_cpu::cli
