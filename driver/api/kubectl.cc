#include "driver/api/kubectl.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "driver/api/connect.h"
#include "driver/api/query.h"
#include "driver/base/disk.h"
#include "driver/base/status.h"
#include "driver/base/subprocess.h"

namespace dra_cpu::api {
namespace {

constexpr size_t kMaxKubectlOutput = size_t{4} << 30;
constexpr size_t kMaxNameLength = 253;

// `get --raw` would be shorter, but it drops the path of a server's URL, which proxies such as
// Rancher's rely on. `path` is /api/v1 or /apis/GROUP/VERSION, then [/namespaces/NS]/KIND[/NAME].
std::vector<std::string> ArgumentsToGet(const std::string& path) {
  const std::pair<std::string, std::string> halves = absl::StrSplit(path, '?');
  std::vector<std::string> parts = absl::StrSplit(halves.first, '/', absl::SkipEmpty());
  const bool is_core = parts.at(0) == "api";
  const std::string suffix = is_core ? ".v1." : "." + parts.at(2) + "." + parts.at(1);
  parts.erase(parts.begin(), parts.begin() + (is_core ? 2 : 3));

  std::vector<std::string> arguments = {"get", "--output=json"};
  if (parts.size() > 2) {
    arguments.push_back("--namespace=" + Unescape(parts[1]));
    parts.erase(parts.begin(), parts.begin() + 2);
  } else if (parts.size() == 1 && !halves.first.ends_with('/')) {
    arguments.emplace_back("--all-namespaces");
  }
  const std::map<std::string, std::string> query =
      absl::StrSplit(halves.second, absl::ByAnyChar("&="));
  for (const auto& [name, value] : query) {
    if (name == "fieldSelector") arguments.push_back("--field-selector=" + Unescape(value));
    if (name == "labelSelector") arguments.push_back("--selector=" + Unescape(value));
  }
  // They tell who chose a pod's node. In a list they would only add bulk.
  if (parts.size() > 1) arguments.emplace_back("--show-managed-fields");
  arguments.insert(arguments.end(), {"--", parts.at(0) + suffix});
  if (parts.size() > 1) arguments.push_back(Unescape(parts[1]));
  return arguments;
}

// Whether kubectl's last words begin with this line.
bool BeginsComplaint(std::string_view line) {
  constexpr std::array kOpenings = {"error: ", "Error from server", "Error in configuration",
                                    "The connection to the server", "Unable to connect"};
  return std::ranges::any_of(kOpenings,
                             [&](const char* opening) { return line.starts_with(opening); });
}

absl::Status ErrorFrom(std::string complaint) {
  absl::StripAsciiWhitespace(&complaint);
  if (complaint.starts_with("Error from server (NotFound)") ||
      absl::StrContains(complaint, "the server doesn't have a resource type")) {
    return absl::NotFoundError(complaint);
  }
  if (complaint.starts_with("Error from server (Forbidden)"))
    return absl::PermissionDeniedError(complaint);
  return absl::UnavailableError(complaint);
}

}  // namespace

absl::StatusOr<Json> Kubectl::Get(std::string path) {
  ASSIGN_OR_RETURN(const std::string output, Run(ArgumentsToGet(path)));
  return Within("kubectl's output", ParseAndPruneJson(output));
}

// kubectl has no command that prints it. Without a context, as in a pod, this one fails.
absl::StatusOr<std::string> Kubectl::DefaultNamespace() {
  absl::StatusOr<std::string> of_context =
      Run({"config", "view", "--minify", "--output=jsonpath={.contexts[0].context.namespace}"});
  if (absl::IsFailedPrecondition(of_context.status()) || !of_context.value_or("").empty())
    return of_context;
  if (std::getenv("KUBERNETES_SERVICE_HOST") == nullptr) return "default";
  return ReadFile(std::filesystem::path(kServiceAccountDir) / "namespace", kMaxNameLength)
      .value_or("default");
}

absl::StatusOr<std::string> Kubectl::Run(const std::vector<std::string>& arguments) {
  std::string complaint;
  const auto sort_out = [&](std::string_view text) {
    while (complaint.empty() && !text.empty() && !BeginsComplaint(text)) {
      const size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
      notices_ << text.substr(0, length) << std::flush;
      text.remove_prefix(length);
    }
    complaint += text;
  };
  Subprocess kubectl = {.words = {"kubectl"},
                        .shares_input = true,
                        .max_output_bytes = kMaxKubectlOutput,
                        .on_error_text = sort_out};
  kubectl.words.insert(kubectl.words.end(), flags_.begin(), flags_.end());
  kubectl.words.insert(kubectl.words.end(), arguments.begin(), arguments.end());
  absl::StatusOr<std::string> output = OutputOf(kubectl);
  if (!output.ok() && !complaint.empty()) return ErrorFrom(complaint);
  notices_ << complaint;
  if (!absl::IsFailedPrecondition(output.status())) return Within("kubectl", std::move(output));
  return absl::FailedPreconditionError(
      absl::StrFormat("kubectl: %s; put it on the PATH", output.status().message()));
}

}  // namespace dra_cpu::api
