#include "driver/cli/print/explanation_text.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/model/memory.h"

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
  if (!TextAt(allocation, "idleSiblings").empty())
    line += ", of which " + TextAt(allocation, "idleSiblings") + " stay idle";
  if (allocation.contains("memory"))
    line += ", with " + model::Memory::Read(At(allocation, "memory")).ToString();
  std::vector<std::string> containers;
  for (const Json& name : At(allocation, "containers")) containers.push_back(TextAt(name));
  return containers.empty() ? line : line + ", for " + absl::StrJoin(containers, " and ");
}

std::string DescribeContainer(const Json& container) {
  const std::string cpuset = TextAt(container, "cpuset");
  return TextAt(container, "name") +
         (cpuset.empty() ? " has a cpuset that could not be read" : " runs on CPUs " + cpuset) +
         (At(container, "mixed") == true ? ", mixed" : "");
}

std::string DescribeAge(int64_t seconds) {
  if (seconds < 120) return absl::StrFormat("%ds", seconds);
  if (seconds < 7200) return absl::StrFormat("%dm", seconds / 60);
  return absl::StrFormat("%dh", seconds / 3600);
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
  if (const Json& automatic = At(explanation, "automatic"); !automatic.is_null()) {
    print("  CPUs:  ", absl::StrFormat("automatic claims: CPUs %s on NUMA node %s",
                                       TextAt(automatic, "cpus"), TextAt(automatic, "numaNodes")));
  }
  for (const Json& container : At(explanation, "containers")) {
    print("         ", DescribeContainer(container));
  }
  if (const auto free = IntegerAt(explanation, "nodeFreeCPUs")) {
    print("  Node:  ", absl::StrFormat("%d of its CPUs are not allocated to any claim", *free));
  }
  for (const Json& problem : At(explanation, "problems")) {
    print("  Why:   ", TextAt(problem, "cause"));
    print("  Fix:   ", TextAt(problem, "fix"));
  }
  for (const Json& event : At(explanation, "events")) {
    print("  Event: ", absl::StrFormat("%s, %s ago: %s", TextAt(event, "reason"),
                                       DescribeAge(IntegerAt(event, "ageSeconds").value_or(0)),
                                       TextAt(event, "message")));
  }
  for (const Json& gap : At(explanation, "notChecked")) print("  Not checked: ", TextAt(gap));
}

}  // namespace dra_cpu::cli
