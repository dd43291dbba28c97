#include "driver/api/kubectl.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "driver/api/connect.h"
#include "driver/base/disk.h"
#include "driver/base/status.h"

namespace dra_cpu::api {
namespace {

constexpr size_t kMaxKubectlOutput = size_t{4} << 30;
constexpr size_t kMaxExecOutput = size_t{64} << 20;
constexpr size_t kMaxNameLength = 253;

// Each page costs a process, and perhaps a run of a login helper.
constexpr int kKubectlPageSize = 1000;

std::string WithLargerPages(const std::string& path) {
  const std::pair<std::string, std::string> halves = absl::StrSplit(path, '?');
  std::vector<std::string> query = absl::StrSplit(halves.second, '&', absl::SkipEmpty());
  for (std::string& parameter : query) {
    if (parameter.starts_with("limit=")) parameter = absl::StrFormat("limit=%d", kKubectlPageSize);
  }
  return query.empty() ? halves.first : halves.first + "?" + absl::StrJoin(query, "&");
}

// The entry of a kubeconfig's "contexts" or "clusters", whose `kind` is that word's singular.
const Json& EntryOf(const Json& config, const std::string& kind, const std::string& name) {
  static const Json none;
  for (const Json& entry : At(config, kind + "s")) {
    if (TextAt(entry, "name") == name) return At(entry, kind);
  }
  return none;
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
  if (complaint.starts_with("Error from server (NotFound)")) return absl::NotFoundError(complaint);
  if (complaint.starts_with("Error from server (Forbidden)"))
    return absl::PermissionDeniedError(complaint);
  if (complaint.starts_with("Error from server (Expired)")) return absl::OutOfRangeError(complaint);
  return absl::UnavailableError(complaint);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Kubectl>> Kubectl::Open(std::vector<std::string> flags,
                                                       std::ostream& notices) {
  auto kubectl = std::make_unique<Kubectl>(std::move(flags), notices);
  RETURN_IF_ERROR(kubectl->ReadConfig());
  return kubectl;
}

// Without --raw, kubectl would decode and encode each object again, at ten times the cost. With it,
// only some versions keep the path of the server's URL, so that moves into the request. The empty
// --output overrides one from a kuberc file.
absl::StatusOr<Json> Kubectl::Get(std::string path) {
  std::vector<std::string> words = {"get",
                                    "--output=", "--raw=" + server_path_ + WithLargerPages(path)};
  if (!server_path_.empty()) words.push_back("--server=" + server_);
  ASSIGN_OR_RETURN(const std::string output, Run(words));
  return Within("kubectl's output", ParseAndPruneJson(output));
}

absl::StatusOr<std::vector<bool>> Kubectl::Review(const std::vector<Json>& reviews) {
  ASSIGN_OR_RETURN(
      const std::string output,
      Run({"create", "--filename=-", "--validate=false", "--output=jsonpath={.status.allowed},"},
          Dump({{"apiVersion", "v1"}, {"kind", "List"}, {"items", reviews}})));
  std::vector<bool> allowed;
  for (const absl::string_view word : absl::StrSplit(output, ',', absl::SkipWhitespace()))
    allowed.push_back(word == "true");
  if (allowed.size() == reviews.size()) return allowed;
  return absl::UnavailableError(
      absl::StrFormat("kubectl answered %d of %d reviews", allowed.size(), reviews.size()));
}

absl::StatusOr<Kubectl::Reply> Kubectl::Exec(const Container& container,
                                             const std::vector<std::string>& command,
                                             std::chrono::seconds timeout) const {
  Reply reply;
  Subprocess kubectl = Invocation({"exec", "--namespace=" + container.name_space,
                                   "--container=" + container.name, "pod/" + container.pod, "--"});
  kubectl.words.insert(kubectl.words.end(), command.begin(), command.end());
  kubectl.timeout = timeout;
  kubectl.max_output_bytes = kMaxExecOutput;
  kubectl.on_error_text = [&](std::string_view text) {
    if (reply.errors.size() < kMaxExecOutput) reply.errors += text;
  };
  ASSIGN_OR_RETURN(Exit exit, Within("kubectl", RunToExit(kubectl)));
  if (reply.errors.find("Error from server (Forbidden)") != std::string::npos &&
      exit.output.empty())
    return absl::PermissionDeniedError(reply.errors);
  reply.exit_status = exit.status;
  reply.output = std::move(exit.output);
  return reply;
}

// `config view` applies none of these flags itself. In a pod it shows no context.
absl::Status Kubectl::ReadConfig() {
  ASSIGN_OR_RETURN(const std::string output, Run({"config", "view", "--output=json"}));
  ASSIGN_OR_RETURN(const Json config, Within("kubectl's configuration", ParseJson(output)));
  const Json& context =
      EntryOf(config, "context", Flag("--context=", TextAt(config, "current-context")));
  const Json& cluster = EntryOf(config, "cluster", Flag("--cluster=", TextAt(context, "cluster")));
  std::string url = Flag("--server=", TextAt(cluster, "server"));
  while (url.ends_with('/')) url.pop_back();
  server_ = url.substr(0, url.find('/', url.find("//") + 2));
  server_path_ = url.substr(server_.size());
  default_namespace_ = TextAt(context, "namespace");
  if (default_namespace_.empty() && std::getenv("KUBERNETES_SERVICE_HOST") != nullptr) {
    default_namespace_ =
        ReadFile(std::filesystem::path(kServiceAccountDir) / "namespace", kMaxNameLength)
            .value_or("");
  }
  if (default_namespace_.empty()) default_namespace_ = "default";
  return absl::OkStatus();
}

std::string Kubectl::Flag(std::string_view name, const std::string& otherwise) const {
  std::string value;
  for (const std::string& flag : flags_) {
    if (flag.starts_with(name)) value = flag.substr(name.size());
  }
  return value.empty() ? otherwise : value;
}

Subprocess Kubectl::Invocation(const std::vector<std::string>& arguments) const {
  Subprocess kubectl = {.words = {"kubectl"}, .max_output_bytes = kMaxKubectlOutput};
  kubectl.words.insert(kubectl.words.end(), flags_.begin(), flags_.end());
  kubectl.words.insert(kubectl.words.end(), arguments.begin(), arguments.end());
  return kubectl;
}

absl::StatusOr<std::string> Kubectl::Run(const std::vector<std::string>& arguments,
                                         const std::string& input) {
  std::string complaint;
  const auto sort_out = [&](std::string_view text) {
    while (complaint.empty() && !text.empty() && !BeginsComplaint(text)) {
      const size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
      notices_ << text.substr(0, length) << std::flush;
      text.remove_prefix(length);
    }
    complaint += text;
  };
  Subprocess kubectl = Invocation(arguments);
  kubectl.shares_input = input.empty();
  kubectl.input = input;
  kubectl.on_error_text = sort_out;
  absl::StatusOr<std::string> output = OutputOf(kubectl);
  if (!output.ok() && !complaint.empty()) return ErrorFrom(complaint);
  notices_ << complaint;
  if (!absl::IsFailedPrecondition(output.status())) return Within("kubectl", std::move(output));
  return absl::FailedPreconditionError(
      absl::StrFormat("kubectl: %s; put it on the PATH", output.status().message()));
}

}  // namespace dra_cpu::api
