#include "driver/api/exec_plugin.h"

#include <unistd.h>

#include "driver/base/status.h"
#include "driver/base/subprocess.h"

namespace dra_cpu::api {
namespace {

constexpr size_t kMaxPluginOutput = size_t{1} << 20;
constexpr std::chrono::minutes kPluginTimeout(5);  // Time for a login in a browser.

absl::StatusOr<Subprocess> SubprocessFor(const ExecPlugin& plugin) {
  const bool interactive = plugin.interactive_mode != "Never" && isatty(STDIN_FILENO) == 1;
  if (plugin.interactive_mode == "Always" && !interactive) {
    return Invalid("it needs a terminal (interactiveMode: Always); run the command in one");
  }
  Json spec = {{"interactive", interactive}};
  if (!plugin.cluster.is_null()) spec["cluster"] = plugin.cluster;
  Subprocess subprocess = {.words = plugin.arguments,
                           .environment = plugin.environment,
                           .shares_input = interactive,
                           .max_output_bytes = kMaxPluginOutput,
                           .timeout = kPluginTimeout};
  subprocess.words.insert(subprocess.words.begin(), plugin.command);
  subprocess.environment["KUBERNETES_EXEC_INFO"] =
      Dump({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
  return subprocess;
}

absl::StatusOr<ExecCredential> ParseCredential(const std::string& output,
                                               const std::string& api_version) {
  // The parser's own error would quote the secret.
  const Json reply = ParseJson(output).value_or(Json());
  if (TextAt(reply, "kind") != "ExecCredential" || TextAt(reply, "apiVersion") != api_version) {
    return Invalid("it did not print a JSON ExecCredential of %s", api_version);
  }
  const Json& status = At(reply, "status");
  ExecCredential credential = {.token = TextAt(status, "token"),
                               .certificate = TextAt(status, "clientCertificateData"),
                               .key = TextAt(status, "clientKeyData")};
  if (credential.certificate.empty() != credential.key.empty() ||
      (credential.token.empty() && credential.key.empty())) {
    return Invalid("it gave neither a token nor a certificate with its key");
  }
  const std::string expiry = TextAt(status, "expirationTimestamp");
  if (!expiry.empty() &&
      !absl::ParseTime(absl::RFC3339_full, expiry, &credential.expiry, nullptr)) {
    return Invalid("its expirationTimestamp \"%.80s\" is not in RFC 3339 form", expiry);
  }
  return credential;
}

absl::StatusOr<ExecCredential> RunAndParse(const ExecPlugin& plugin, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const Subprocess subprocess, SubprocessFor(plugin));
  const absl::StatusOr<std::string> output = OutputOf(subprocess, stop);
  if (output.ok()) return ParseCredential(*output, plugin.api_version);
  if (!absl::IsFailedPrecondition(output.status()))
    return Invalid("%s; log in again", output.status().message());
  return Invalid(
      "%s; %s", output.status().message(),
      plugin.install_hint.empty() ? "install it, or correct the kubeconfig" : plugin.install_hint);
}

}  // namespace

absl::StatusOr<ExecCredential> RunExecPlugin(const ExecPlugin& plugin,
                                             const std::stop_token& stop) {
  return Within("credential plugin " + plugin.command, RunAndParse(plugin, stop));
}

}  // namespace dra_cpu::api
