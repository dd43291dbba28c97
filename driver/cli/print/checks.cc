#include "driver/cli/print/checks.h"

#include <algorithm>
#include <array>

#include "driver/cli/command.h"
#include "driver/cli/print/wrap.h"

namespace dra_cpu::cli {
namespace {

// In the order of the enumerators.
constexpr std::array kResultNames = {"ok", "skipped", "warning", "failed"};

const char* ResultName(const cluster::Check& check) {
  return kResultNames.at(static_cast<size_t>(check.result));
}

}  // namespace

Json ChecksDocument(const std::vector<cluster::Check>& checks) {
  Json document = {{"healthy", VerdictOn(checks).ok()}};
  for (const cluster::Check& check : checks) {
    document["checks"].push_back(
        {{"name", check.name}, {"result", ResultName(check)}, {"detail", check.detail}});
  }
  return document;
}

std::vector<cluster::Check> ChecksIn(const Json& document) {
  std::vector<cluster::Check> checks;
  for (const Json& check : At(document, "checks")) {
    const auto* result =
        std::find(kResultNames.begin(), kResultNames.end() - 1, TextAt(check, "result"));
    checks.push_back({TextAt(check, "name"),
                      static_cast<cluster::Check::Result>(result - kResultNames.begin()),
                      TextAt(check, "detail")});
  }
  return checks;
}

void PrintChecks(std::ostream& out, const std::vector<cluster::Check>& checks) {
  Rows rows = {{"CHECK", "RESULT", "DETAIL"}};
  for (const cluster::Check& check : checks) {
    const bool failed = check.result == cluster::Check::Result::kFailed;
    rows.push_back({check.name, failed ? "FAILED" : ResultName(check), check.detail});
  }
  PrintTable(out, FitToScreen(rows));
}

absl::Status VerdictOn(const std::vector<cluster::Check>& checks) {
  const auto failures =
      std::ranges::count(checks, cluster::Check::Result::kFailed, &cluster::Check::result);
  if (failures == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrFormat("%d of %d checks failed", failures, checks.size()));
}

}  // namespace dra_cpu::cli
