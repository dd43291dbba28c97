#include "driver/api/kubeconfig.h"

#include "absl/strings/str_replace.h"
#include "tests/driver/api/loopback_api.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;

constexpr char kAdminKubeconfig[] = R"(apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: Y2E=
    server: https://127.0.0.1:6443
  name: default
contexts:
- context:
    cluster: default
    user: admin
  name: admin@default
current-context: admin@default
kind: Config
preferences: {}
users:
- name: admin
  user:
    client-certificate: pki/admin.crt
    client-key: /etc/admin.key
)";

TEST_CASE("A kubeconfig reads the same however it was saved") {
  const TempDir folder;
  const std::string text =
      GENERATE(as<std::string>(), kAdminKubeconfig,
               "\xEF\xBB\xBF" + absl::StrReplaceAll(kAdminKubeconfig, {{"\n", "\r\n"}}),
               "---\n" + absl::StrReplaceAll(kAdminKubeconfig, {{"\n", "  # note\n"}}) + "---\n",
               absl::StrReplaceAll(kAdminKubeconfig, {{"Y2E=", "|\n      Y2\n      E="}}),
               std::string(kAdminKubeconfig) +
                   "    token:\n    exec: null\n    as-user-extra: {}\n    as: ''");
  const api::ServerAccess settings =
      Must(api::LoadKubeconfig({WriteText(folder / "config", text)}, ""));
  CHECK(settings.endpoint.ToString() == "https://127.0.0.1:6443");
  CHECK(settings.authority.text == "ca");
  CHECK(settings.certificate.file == folder / "pki/admin.crt");
  CHECK(settings.key.file == "/etc/admin.key");
  CHECK(settings.token.empty());
}

TEST_CASE("A mistake in a kubeconfig is reported with its line") {
  const auto [from, to, message] = GENERATE(table<std::string, std::string, std::string>({
      {"Y2E=", "DATA+OMITTED!", ":4: certificate-authority-data must be in base64"},
      {"https://127.0.0.1:6443", "[a]", ":5: server must be a single value"},
      {":6443", ":port", ":5: the server's URL has a bad port"},
      {"    server", "    proxy-url: socks5://a\n    server", ":5: proxy-url is not supported"},
      {"    server", "    insecure-skip-tls-verify: true\n    server", ":5: insecure-skip"},
      {"    server", "    insecure-skip-tls-verify: maybe\n    server", "must be true or false"},
      {"user: admin", "user: root",
       ":10: there is no user \"root\"; define it, or use one of [admin]"},
      {"current-context: admin@default", "current-context: ''", "current-context is not set"},
      {"current-context: admin@default", "current-context: b", ":12: there is no context \"b\""},
      {"- name: admin", "  name: admin", ":15: users must be a list"},
      {"client-key: /etc/admin.key", "client-key:", ":17: a client certificate and its key"},
      {"client-key:", "auth-provider:", ":19: auth-provider is not supported"},
      {"client-key:", "as:", ":19: as is not supported"},
      {kAdminKubeconfig, "just words", ":1: a kubeconfig must be a map"},
  }));
  const TempDir folder;
  const auto path =
      WriteText(folder / "config", absl::StrReplaceAll(kAdminKubeconfig, {{from, to}}));
  CHECK_THAT(ErrorOf(api::LoadKubeconfig({path}, "")),
             Contains(path.string()) && Contains(message));
}

TEST_CASE("The files in KUBECONFIG merge, and the first to say something wins") {
  const LoopbackApi server;
  const auto first = WriteText(server.folder / "mine/config", R"(
current-context: work
contexts: [{name: work, context: {cluster: here, user: me, namespace: team}}]
users: [{name: me, user: {tokenFile: token}}])");
  WriteText(server.folder / "mine/token", "mine\r\n");
  const auto second = server.Kubeconfig();
  WriteText(second,
            absl::StrReplaceAll(ReadText(second), {{server.url(), server.url() + "/k8s/c1/"}}));
  const std::string absent = server.folder / "absent";
  const ScopedVariable list("KUBECONFIG", absent + "::" + first.string() + ":" + second.string());

  const api::Connection connection = Must(api::Connect({}));
  Must(connection.client->Get("/api"));
  CHECK(connection.default_namespace == "team");
  CHECK(server.seen().back().authorization == "Bearer mine");
  CHECK(server.seen().back().target == "/k8s/c1/api");
  CHECK(Must(api::Connect({.context = "test"})).default_namespace == "default");

  const ScopedVariable nothing("KUBECONFIG", absent);
  CHECK_THAT(ErrorOf(api::Connect({})), Contains("no file in KUBECONFIG"));
}

TEST_CASE("Server URLs") {
  const auto parsed = [](const char* url) { return Must(api::ParseEndpoint(url)).ToString(); };
  CHECK(parsed("api.test") == "https://api.test:443");
  CHECK(parsed("HTTP://api.test/") == "http://api.test:80");
  CHECK(parsed("https://[fd00::1]") == "https://[fd00::1]:443");
  CHECK(parsed("https://[fd00::1]:6443/a:b//") == "https://[fd00::1]:6443/a:b");
  for (const char* url : {"", "https://", "ftp://a", "a:0", "a:65536", "a:", "fd00::1", "[::1",
                          "a b", "https://me:hunter2@a", "a/?x"}) {
    CHECK_THAT(ErrorOf(api::ParseEndpoint(url)),
               Contains("https://HOST:PORT") && !Contains("hunter2"));
  }
}

}  // namespace
}  // namespace dra_cpu::testing
