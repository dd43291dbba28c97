#include "tests/cluster/native/plugin.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

// A namespace with one claim, which the service account `default` may list.
class PluginUser {
 public:
  PluginUser() {
    cluster.Create(Claim{.name = "wanted"});
    cluster.Kubectl({"create", "rolebinding", "viewer", "--clusterrole=dra-cpu-viewer",
                     "--serviceaccount=" + cluster.name() + ":default"});
    token = cluster.Kubectl({"create", "token", "default"});
    server = cluster.Kubectl({"config", "view", "--output=jsonpath={..server}"});
  }

  Output Run(const Words& arguments, const Words& environment = {}) const {
    return TryPlugin(cluster.rig(), arguments, environment);
  }

  // `user` and `address` are the insides of YAML maps.
  std::string Kubeconfig(const std::string& user, const std::string& address = "") const {
    return testing::WriteText(
        dir / "config",
        absl::Substitute(R"(
current-context: c
contexts: [{name: c, context: {cluster: c, user: u, namespace: $0}}]
clusters: [{name: c, cluster: {<<: {insecure-skip-tls-verify: true}, $1}}]
users: [{name: u, user: {$2}}])",
                         cluster.name(), address.empty() ? "server: '" + server + "'" : address,
                         user));
  }

  Cluster cluster;
  const testing::TempDir dir;
  std::string token;
  std::string server;
};

TEST_CASE("The plugin logs in wherever kubectl does", "[api]") {
  const PluginUser user;
  const std::string name_space = user.cluster.name();
  const std::string account = "system:serviceaccount:" + name_space + ":default";
  const auto listed = Contains("wanted");
  const auto with_config = [&](const std::string& login, const std::string& address = "") {
    return user.Run({"claims", "--kubeconfig", user.Kubeconfig(login, address)});
  };

  CHECK_THAT(with_config("token: " + user.token).Checked(), listed);
  CHECK_THAT(with_config("auth-provider: {name: oidc, config: {client-id: c, idp-issuer-url: "
                         "'https://issuer.invalid', id-token: " +
                         user.token + "}}")
                 .Checked(),
             listed);
  CHECK_THAT(with_config("as: admin, token: " + user.token).err, Contains("cannot impersonate"));
  CHECK_THAT(with_config("token: wrong").err, Contains("dra-cpu: ") && Contains("logged in"));

  // The server is up, but nothing listens on port 1 of the rig's own network.
  CHECK_THAT(
      with_config("token: t", "server: '" + user.server + "', proxy-url: 'http://127.0.0.1:1'").err,
      Contains("refused"));
  CHECK_THAT(user.Run({"claims", "--server=https://cluster.invalid", "--v=4"},
                      {"HTTPS_PROXY=http://127.0.0.1:1"})
                 .err,
             Contains("127.0.0.1:1"));

  const Json credential = {{"apiVersion", "client.authentication.k8s.io/v1"},
                           {"kind", "ExecCredential"},
                           {"status", {{"token", user.token}}}};
  const std::string login = testing::WriteText(
      user.dir / "login",
      absl::StrCat("printf 'Open a browser: ' >&2; echo '", Dump(credential), "'"));
  const Output prompted = with_config(
      "exec: {apiVersion: client.authentication.k8s.io/v1, "
      "interactiveMode: Never, command: sh, args: [" +
      login + "]}");
  CHECK_THAT(prompted.Checked(), listed);
  CHECK_THAT(prompted.err, Contains("Open a browser: "));

  CHECK_THAT(user.Run({"-s", user.server, "--insecure-skip-tls-verify", "claims", "--token",
                       user.token, "--request-timeout=20s", "-n", name_space},
                      {"KUBECONFIG=/dev/null"})
                 .Checked(),
             listed);
  CHECK_THAT(user.Run({"claims", "--as", account, "--as-group=a", "--as-group=system:authenticated",
                       "-n", name_space})
                 .Checked(),
             listed);
  CHECK_THAT(user.Run({"--as", account, "claims", "-A"}).err,
             Contains("Forbidden") && Contains(account));
  CHECK_THAT(user.Run({"claims", "--context=absent"}).err, Contains("absent"));
  CHECK_THAT(user.Run({"explain", "absent"}).err, Contains("no pod"));
}

TEST_CASE("The plugin keeps the path of a server's URL", "[api]") {
  const PluginUser user;
  const Process proxy(user.cluster.rig().Inside(
      {"kubectl", "proxy", "--port=18001", "--api-prefix=/clusters/one/"}));
  Await("the proxy",
        [&] { return proxy.Printed().find("Starting to serve") != std::string::npos; });
  const std::string config = user.Kubeconfig("", "server: 'http://127.0.0.1:18001/clusters/one'");
  CHECK_THAT(user.Run({"claims"}, {"KUBECONFIG=" + config}).Checked(), Contains("wanted"));
  CHECK_THAT(user.Run({"claims", "-A", "--server=http://127.0.0.1:18001/clusters/one/"},
                      {"KUBECONFIG=/dev/null"})
                 .Checked(),
             Contains("wanted"));
}

TEST_CASE("Another driver's deeply nested parameters do not stop the plugin", "[api]") {
  const PluginUser user;
  Json parameters = 1;
  for (int depth = 0; depth < 250; ++depth) parameters = {{"a", parameters}};
  const Json opaque = {{"driver", "gpu.example.com"}, {"parameters", parameters}};
  const Json claim = {{"apiVersion", "resource.k8s.io/v1"},
                      {"kind", "ResourceClaim"},
                      {"metadata", {{"name", "deep"}}},
                      {"spec", {{"devices", {{"config", Json::array({{{"opaque", opaque}}})}}}}}};
  user.cluster.Kubectl({"create", "-f", testing::WriteText(user.dir / "deep.json", Dump(claim))});
  CHECK_THAT(user.Run({"claims", "-A"}).Checked(), Contains("wanted"));
  user.cluster.Kubectl({"delete", "resourceclaim", "deep"});
}

TEST_CASE("Without kubectl the whole program reads the cluster itself", "[api]") {
  const auto without_kubectl = [](const std::string& program) {
    return Rig::Current().Exec({"env", "PATH=/absent", BuildDir() / program, "nodes"});
  };
  CHECK_THAT(without_kubectl("dra-cpu").Checked(), Contains(kNodeName));
  CHECK_THAT(without_kubectl("kubectl-dra_cpu").Checked(), Contains(kNodeName));
  CHECK_THAT(without_kubectl("plugin/kubectl-dra_cpu").err, Contains("put it on the PATH"));
}

}  // namespace
}  // namespace dra_cpu::e2e
