#include "driver/api/kubeconfig.h"

#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "driver/api/credentials.h"
#include "driver/api/kubeconfig_section.h"
#include "driver/base/status.h"

namespace dra_cpu::api {
namespace {

// The body of the cluster, user or context called `name`.
absl::StatusOr<Section> FindEntry(const std::vector<Section>& files, const std::string& kind,
                                  const std::string& name, const Section& named_at) {
  std::vector<std::string> others;
  for (const Section& file : files) {
    for (const Section& entry : file[kind + "s"].Items()) {
      others.push_back(entry["name"].Text());
      if (others.back() == name) return entry[kind];
    }
    RETURN_IF_ERROR(file.status());
  }
  return named_at.Error(absl::StrFormat("there is no %s \"%s\"; define it, or use one of [%.500s]",
                                        kind, name, absl::StrJoin(others, ", ")));
}

absl::StatusOr<Section> FindContext(const std::vector<Section>& files, const std::string& name) {
  if (!name.empty()) return FindEntry(files, "context", name, files.front()["contexts"]);
  for (const Section& file : files) {
    const Section current = file["current-context"];
    if (!current.empty()) return FindEntry(files, "context", current.Text(), current);
    RETURN_IF_ERROR(file.status());
  }
  return files.front().Error("current-context is not set; run kubectl config use-context NAME");
}

Material ReadPem(const Section& parent, const std::string& key) {
  const Section data = parent[key + "-data"];
  if (!data.empty()) return {.text = data.Base64()};
  return {.file = parent[key].Path()};
}

absl::Status ReadCluster(const Section& cluster, ServerAccess& settings) {
  if (const Section proxy = cluster["proxy-url"]; !proxy.empty()) {
    return proxy.Error("proxy-url is not supported; run kubectl proxy and use its address");
  }
  const Section server = cluster["server"];
  const absl::StatusOr<Endpoint> endpoint = ParseEndpoint(server.Text());
  if (!endpoint.ok()) return server.Error(Message(endpoint.status()));
  settings.endpoint = *endpoint;
  settings.tls_server_name = cluster["tls-server-name"].Text();
  settings.authority = ReadPem(cluster, "certificate-authority");

  const Section skip = cluster["insecure-skip-tls-verify"];
  settings.skip_verification = skip.Flag();
  if (settings.skip_verification && !settings.authority.empty()) {
    return skip.Error("insecure-skip-tls-verify contradicts the certificate authority; remove one");
  }
  return cluster.status();
}

absl::StatusOr<Json> DescribeCluster(const Section& cluster, const ServerAccess& settings) {
  Json info = {{"server", cluster["server"].Text()}};
  if (!settings.tls_server_name.empty()) info["tls-server-name"] = settings.tls_server_name;
  if (settings.skip_verification) info["insecure-skip-tls-verify"] = true;
  ASSIGN_OR_RETURN(const std::string authority, ReadMaterial(settings.authority));
  if (!authority.empty()) info["certificate-authority-data"] = absl::Base64Escape(authority);
  for (const Section& extension : cluster["extensions"].Items()) {
    if (extension["name"].Text() != "client.authentication.k8s.io/exec") continue;
    info["config"] = extension["extension"].ToJson();
  }
  return absl::StatusOr<Json>(absl::in_place, std::move(info));
}

absl::StatusOr<ExecPlugin> ReadExec(const Section& exec) {
  ExecPlugin plugin = {.api_version = exec["apiVersion"].Text(),
                       .command = exec["command"].Text(),
                       .interactive_mode = exec["interactiveMode"].Text(),
                       .install_hint = exec["installHint"].Text()};
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    return exec["apiVersion"].Error(
        "exec needs apiVersion client.authentication.k8s.io/v1 or v1beta1; update the plugin and "
        "have it write the kubeconfig again");
  }
  if (plugin.command.empty()) return exec.Error("exec needs a command");
  if (plugin.command.find('/') != std::string::npos) plugin.command = exec["command"].Path();
  if (plugin.interactive_mode.empty()) plugin.interactive_mode = "IfAvailable";
  if (plugin.interactive_mode != "IfAvailable" && plugin.interactive_mode != "Never" &&
      plugin.interactive_mode != "Always") {
    return exec["interactiveMode"].Error("interactiveMode must be Never, IfAvailable or Always");
  }
  for (const Section& argument : exec["args"].Items()) {
    plugin.arguments.push_back(argument.ExactText());
  }
  for (const Section& variable : exec["env"].Items()) {
    plugin.environment[variable["name"].Text()] = variable["value"].ExactText();
  }
  return plugin;
}

absl::Status ReadUser(const Section& user, const Section& cluster, ServerAccess& settings) {
  for (const char* key :
       {"auth-provider", "username", "password", "as", "as-uid", "as-groups", "as-user-extra"}) {
    if (user[key].empty()) continue;
    return user[key].Error(absl::StrFormat(
        "%s is not supported; use a token, a client certificate or an exec plugin, or run kubectl "
        "proxy and use its address",
        key));
  }
  settings.token = {.text = user["token"].Text(), .file = user["tokenFile"].Path()};
  settings.certificate = ReadPem(user, "client-certificate");
  settings.key = ReadPem(user, "client-key");
  if (settings.certificate.empty() != settings.key.empty()) {
    return user.Error("a client certificate and its key go together; set both");
  }
  const Section exec = user["exec"];
  if (!exec.empty() && settings.token.empty() && settings.certificate.empty()) {
    ASSIGN_OR_RETURN(settings.exec, ReadExec(exec));
    if (exec["provideClusterInfo"].Flag()) {
      ASSIGN_OR_RETURN(settings.exec->cluster, DescribeCluster(cluster, settings));
    }
  }
  return user.status();
}

}  // namespace

absl::StatusOr<ServerAccess> LoadKubeconfig(const std::vector<std::filesystem::path>& paths,
                                            const std::string& context) {
  if (paths.empty()) return Invalid("no kubeconfig was given");
  std::vector<Section> files;
  for (const std::filesystem::path& path : paths) {
    ASSIGN_OR_RETURN(const Section file, Section::Load(path));
    files.push_back(file);
  }
  ASSIGN_OR_RETURN(const Section chosen, FindContext(files, context));
  ServerAccess settings = {.default_namespace = chosen["namespace"].Text()};
  ASSIGN_OR_RETURN(const Section cluster,
                   FindEntry(files, "cluster", chosen["cluster"].Text(), chosen["cluster"]));
  RETURN_IF_ERROR(ReadCluster(cluster, settings));

  // Credentials never travel in the clear. kubectl proxy adds its own.
  if (const Section name = chosen["user"]; settings.endpoint.tls && !name.empty()) {
    ASSIGN_OR_RETURN(const Section user, FindEntry(files, "user", name.Text(), name));
    RETURN_IF_ERROR(ReadUser(user, cluster, settings));
  }
  for (const Section& file : files) RETURN_IF_ERROR(file.status());
  return settings;
}

}  // namespace dra_cpu::api
