#include "driver/cli/print/usage_table.h"

#include <array>

#include "absl/strings/str_format.h"
#include "driver/cli/command.h"
#include "driver/cli/print/wrap.h"

namespace dra_cpu::cli {
namespace {

constexpr std::array kRateKeys = {"used", "foreign", "idle", "wait"};

std::vector<std::string> UsageRow(const std::string& name, const Json& claim) {
  std::vector<std::string> row = {TextAt(claim, "node"), name, Cell(At(claim, "pods")),
                                  Cell(At(claim, "count"))};
  for (const char* key : kRateKeys) {
    const Json& rate = At(claim, key);
    row.push_back(rate.is_number() ? absl::StrFormat("%.2f", rate.get<double>()) : "-");
  }
  const std::optional<int64_t> remote = IntegerAt(claim, "remoteMemory");
  row.push_back(remote ? DescribeBytes(*remote) : "-");
  row.emplace_back(IsTrueAt(claim, "lend") ? "(lends)" : "");
  return row;
}

// A sum that lacks a claim would not add up to the CPUs beside it, so then there is none.
Json TotalOfUsage(const Json& claims) {
  Json total;
  const auto add_up = [&](const char* key, auto sum) {
    for (const Json& claim : claims) {
      if (!At(claim, key).is_number()) return;
      sum += At(claim, key).get<decltype(sum)>();
    }
    total[key] = sum;
  };
  for (const char* key : kRateKeys) add_up(key, 0.0);
  for (const char* key : {"count", "remoteMemory"}) add_up(key, int64_t{0});
  return total;
}

}  // namespace

void PrintUsage(std::ostream& out, const Json& claims, const Json& nodes) {
  Rows rows = {
      {"NODE", "CLAIM", "PODS", "CPUS", "USED", "FOREIGN", "IDLE", "WAIT", "REMOTE-MEMORY"}};
  for (const Json& claim : claims)
    rows.push_back(UsageRow(TextAt(claim, "namespace") + "/" + TextAt(claim, "name"), claim));
  for (const Json& node : nodes) {
    if (!node.contains("error")) continue;
    rows.emplace_back(UsageRow("-", node)).back() = "(no answer: " + TextAt(node, "error") + ")";
  }
  if (rows.size() == 1) {
    out << "No claim holds CPUs.\n";
    return;
  }
  if (claims.size() > 1) rows.push_back(UsageRow("(total)", TotalOfUsage(claims)));
  if (nodes.empty()) {
    for (std::vector<std::string>& row : rows) row.erase(row.begin());
  }
  PrintTable(out, rows);
}

}  // namespace dra_cpu::cli
