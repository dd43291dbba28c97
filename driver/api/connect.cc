#include "driver/api/connect.h"

#include <cstdlib>
#include <system_error>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "driver/api/credentials.h"
#include "driver/api/http_client.h"
#include "driver/api/kubeconfig.h"
#include "driver/base/status.h"

namespace dra_cpu::api {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// A file that we may not look at counts as present, so that reading it says what is wrong.
bool IsMissing(const std::filesystem::path& path) {
  std::error_code error;
  return !std::filesystem::exists(path, error) && !error;
}

absl::StatusOr<ServerAccess> LoadListedKubeconfigs(const std::string& list,
                                                   const std::string& context) {
  std::vector<std::filesystem::path> paths;
  for (const absl::string_view entry : absl::StrSplit(list, ':', absl::SkipEmpty())) {
    if (!IsMissing(std::string(entry))) paths.emplace_back(std::string(entry));
  }
  if (paths.empty()) return Invalid("no file in KUBECONFIG=%s exists; correct or unset it", list);
  return LoadKubeconfig(paths, context);
}

absl::StatusOr<ServerAccess> LoadServiceAccount(const std::string& host,
                                                const std::filesystem::path& folder) {
  const std::string port = Variable("KUBERNETES_SERVICE_PORT");
  ServerAccess settings = {.authority = {.file = folder / "ca.crt"},
                           .token = {.file = folder / "token"}};
  ASSIGN_OR_RETURN(settings.endpoint,
                   Within("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT",
                          ParseEndpoint(JoinHostPort(host, port.empty() ? "443" : port))));
  settings.default_namespace = ReadMaterial({.file = folder / "namespace"}).value_or("");
  absl::StripAsciiWhitespace(&settings.default_namespace);
  return settings;
}

absl::StatusOr<ServerAccess> FindServer(const ConnectOptions& options) {
  if (!options.kubeconfig.empty()) return LoadKubeconfig({options.kubeconfig}, options.context);
  if (const std::string list = Variable("KUBECONFIG"); !list.empty()) {
    return LoadListedKubeconfigs(list, options.context);
  }
  const std::string host = Variable("KUBERNETES_SERVICE_HOST");
  const bool in_pod = !host.empty() && options.context.empty();
  const std::filesystem::path token = options.service_account_dir / "token";
  if (in_pod && !IsMissing(token)) return LoadServiceAccount(host, options.service_account_dir);

  const std::filesystem::path in_home = Variable("HOME") + "/.kube/config";
  if (!IsMissing(in_home)) return LoadKubeconfig({in_home}, options.context);
  if (in_pod) {
    return Invalid("%s is missing; set automountServiceAccountToken: true, or pass --kubeconfig",
                   token.string());
  }
  return Invalid("no cluster is configured; pass --kubeconfig, set KUBECONFIG, or create %s",
                 in_home.string());
}

}  // namespace

absl::StatusOr<Connection> Connect(const ConnectOptions& options) {
  ASSIGN_OR_RETURN(ServerAccess settings, FindServer(options));
  Connection connection = {.default_namespace = settings.default_namespace.empty()
                                                    ? "default"
                                                    : settings.default_namespace};
  ASSIGN_OR_RETURN(connection.client, MakeHttpClient(std::move(settings), options));
  return connection;
}

absl::StatusOr<std::unique_ptr<Client>> ConnectFromPod(const ConnectOptions& options,
                                                       const std::optional<Endpoint>& kubelet) {
  const std::string host = Variable("KUBERNETES_SERVICE_HOST");
  if (host.empty() || IsMissing(options.service_account_dir / "token")) {
    return absl::FailedPreconditionError("this does not run in a pod with a service account");
  }
  ASSIGN_OR_RETURN(ServerAccess settings, LoadServiceAccount(host, options.service_account_dir));
  if (kubelet)
    settings = {.endpoint = *kubelet, .skip_verification = true, .token = settings.token};
  return MakeHttpClient(std::move(settings), options);
}

}  // namespace dra_cpu::api
