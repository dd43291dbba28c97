#include "absl/strings/escaping.h"
#include "tests/driver/api/loopback_api.h"
#include "tests/support/checks.h"
#include "tests/support/skip.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;

absl::Status CallWith(const std::filesystem::path& kubeconfig) {
  const auto connection = api::Connect({.kubeconfig = kubeconfig});
  return connection.ok() ? connection->client->Get("/").status() : connection.status();
}

void RefuseOldToken(const httplib::Request& request, httplib::Response& response) {
  if (request.path == "/strict" && request.get_header_value("Authorization") == "Bearer 1") {
    response.status = 401;
  }
}

// A kubeconfig whose plugin runs `script`. There, $runs counts from 1 and `reply` prints a status.
std::filesystem::path WithPlugin(const LoopbackApi& server, const std::string& script,
                                 const std::string& keys = "") {
  const auto path = WriteText(server.folder / "bin/login", R"sh(#!/bin/sh
cd "$(dirname "$0")" && echo >>runs && runs=$(wc -l <runs)
reply() {
  printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":%s}' "$1"
}
)sh" + script);
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  return server.Kubeconfig(
      "exec: {apiVersion: client.authentication.k8s.io/v1, command: bin/login, " + keys + "}");
}

TEST_CASE("Only the given authority is trusted") {
  const LoopbackApi server;
  const std::string other = Issue({.common_name = "other", .authority = true}).CertificatePem();
  WriteText(server.folder / "other.crt", other);
  const ScopedVariable system_roots("SSL_CERT_FILE", server.folder / "ca.crt");

  CHECK_THAT(ErrorOf(CallWith(server.Kubeconfig("token: a", "certificate-authority: other.crt"))),
             Contains("certificate is not trusted") && Contains("check the certificate authority"));
  CHECK(server.seen().empty());

  WriteText(server.folder / "both.crt", other + server.authority.CertificatePem());
  Must(CallWith(server.Kubeconfig("", "certificate-authority: both.crt")));
  Must(CallWith(server.Kubeconfig("", "")));  // No authority: the system's roots.
}

TEST_CASE("The certificate must be valid for the server's name") {
  SECTION("a common name does not count") {
    const LoopbackApi server({.certificate = {"127.0.0.1", "IP:127.0.0.2,DNS:api.test"}});
    CHECK_THAT(ErrorOf(CallWith(server.Kubeconfig())), Contains("set tls-server-name"));
    const std::string named = "certificate-authority: ca.crt, tls-server-name: ";
    Must(CallWith(server.Kubeconfig("", named + "api.test")));
    CHECK_THAT(ErrorOf(CallWith(server.Kubeconfig("", named + "b.test"))), Contains("mismatch"));
  }
  SECTION("an expired one passes only unverified") {
    const LoopbackApi server(
        {.certificate = {.alternative_names = "IP:127.0.0.1", .expired = true}});
    CHECK_THAT(ErrorOf(CallWith(server.Kubeconfig())), Contains("expired"));
    Must(CallWith(server.Kubeconfig("", "insecure-skip-tls-verify: 'true'")));
  }
}

TEST_CASE("The server's name can be an IPv6 address") {
  const LoopbackApi server({.address = "::1"});
  if (server.port() < 0) SKIP("this machine has no IPv6 loopback");
  Must(CallWith(server.Kubeconfig()));
}

TEST_CASE("Plain HTTP works, and never carries credentials") {
  const LoopbackApi server({.tls = false});
  Must(CallWith(server.Kubeconfig()));
  CHECK(server.seen().at(0).authorization.empty());
}

TEST_CASE("A client certificate is sent with its chain, and replaced when its file is") {
  const LoopbackApi server({.needs_client_certificate = true});
  const KeyPair middle = Issue({.common_name = "middle", .authority = true}, &server.authority);
  const KeyPair first = Issue({.common_name = "first"}, &middle);
  const KeyPair second = Issue({.common_name = "second"}, &server.authority);
  const std::string chain = first.CertificatePem() + middle.CertificatePem();
  const auto inline_pair = [&](const std::string& certificate, const std::string& key) {
    return server.Kubeconfig("client-certificate-data: " + absl::Base64Escape(certificate) +
                             ", client-key-data: " + absl::Base64Escape(key));
  };
  CHECK(absl::IsUnavailable(CallWith(server.Kubeconfig())));
  CHECK_THAT(ErrorOf(CallWith(inline_pair(chain, second.KeyPem()))), Contains("does not belong"));
  CHECK_THAT(ErrorOf(CallWith(inline_pair(chain, "junk"))), Contains("not a PEM key"));
  CHECK_THAT(ErrorOf(CallWith(inline_pair(chain.substr(0, chain.size() - 99), first.KeyPem()))),
             Contains("not a PEM certificate"));
  Must(CallWith(inline_pair(chain, first.KeyPem())));

  WriteText(server.folder / "me.pem", chain + first.KeyPem());
  const auto client = server.Client(
      {.kubeconfig = server.Kubeconfig("client-certificate: me.pem, client-key: me.pem")});
  Must(client->Get("/"));
  CHECK(server.seen().back().client_name == "first");
  WriteText(server.folder / "me.pem", second.KeyPem() + second.CertificatePem());
  CHECK(Eventually(
      [&] { return client->Get("/").ok() && server.seen().back().client_name == "second"; }));
}

TEST_CASE("A pod follows its rotating token") {
  const LoopbackApi server({.handler = RefuseOldToken});
  const ScopedVariable no_list("KUBECONFIG", std::nullopt);
  const ScopedVariable home("HOME", server.folder.path());
  const ScopedVariable host("KUBERNETES_SERVICE_HOST", "127.0.0.1");
  const ScopedVariable port("KUBERNETES_SERVICE_PORT", std::to_string(server.port()));
  const api::ConnectOptions options = {.service_account_dir = server.folder.path()};
  CHECK_THAT(ErrorOf(api::Connect(options)), Contains("automountServiceAccountToken"));

  WriteText(server.folder / "token", "1\n");
  WriteText(server.folder / "namespace", "system");
  const api::Connection pod = Must(api::Connect(options));
  CHECK(pod.default_namespace == "system");
  CHECK(absl::IsUnauthenticated(pod.client->Get("/strict").status()));

  SECTION("at once after a 401") {
    WriteText(server.folder / "token", "2");
    Must(pod.client->Send({api::Method::kPost, "/strict", Json::object()}));
  }
  SECTION("before the old one is refused") {
    WriteText(server.folder / "token", "2");
    CHECK(Eventually([&] {
      return pod.client->Get("/").ok() && server.seen().back().authorization == "Bearer 2";
    }));
  }
  SECTION("and keeps the old one while the file is empty") {
    WriteText(server.folder / "token", "");
    CHECK_THAT(ErrorOf(pod.client->Get("/strict")), Contains("HTTP 401"));
    Must(pod.client->Get("/"));
    CHECK(server.seen().back().authorization == "Bearer 1");
  }
}

TEST_CASE("A credential plugin runs again only when its token is refused or has expired") {
  const LoopbackApi server({.handler = RefuseOldToken});
  const auto client = server.Client({.kubeconfig = WithPlugin(server, R"(
[ $runs = 2 ] && year=2001 || year=2999
reply '{"token":"'$runs'","expirationTimestamp":"'$year'-01-01T00:00:00Z"}')")});
  for (const char* path : {"/", "/", "/strict", "/", "/"}) Must(client->Get(path));
  std::string tokens;
  for (const SeenRequest& request : server.seen()) tokens += request.authorization.back();
  CHECK(tokens == "111233");
}

TEST_CASE("A credential plugin gets its arguments, and may give a certificate") {
  const LoopbackApi server({.needs_client_certificate = true});
  const KeyPair pair = Issue({.common_name = "plugged"}, &server.authority);
  WriteText(server.folder / "bin/status", Dump({{"clientCertificateData", pair.CertificatePem()},
                                                {"clientKeyData", pair.KeyPem()}}));
  Must(CallWith(WithPlugin(server, R"sh(
printf %s "$1|$2|$HOME" >given; printf %s "$KUBERNETES_EXEC_INFO" >info; reply "$(cat status)")sh",
                           "args: ['a $b', 7], env: [{name: HOME, value: elsewhere}], "
                           "provideClusterInfo: true, interactiveMode: Never")));
  CHECK(server.seen().back().client_name == "plugged");
  CHECK(ReadText(server.folder / "bin/given") == "a $b|7|elsewhere");
  const Json info = Must(ParseJson(ReadText(server.folder / "bin/info")));
  CHECK(TextAt(info, "spec", "cluster", "server") == server.url());
  CHECK(Dump(At(info, "spec", "interactive")) == "false");
}

TEST_CASE("A failing credential plugin is named, and its output is not shown") {
  const LoopbackApi server;
  const auto error = [&](const char* script) {
    return ErrorOf(CallWith(WithPlugin(server, script)));
  };
  CHECK_THAT(error("exit 3"), Contains("bin/login: it exited with status 3"));
  CHECK_THAT(error("echo '\"hunter2'"), Contains("ExecCredential") && !Contains("hunter2"));
  CHECK_THAT(error("reply {}"), Contains("neither a token nor"));
  CHECK_THAT(error("exec yes"), Contains("printed over"));
  CHECK_THAT(ErrorOf(CallWith(server.Kubeconfig(
                 "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./absent, "
                 "installHint: ask your administrator}"))),
             Contains("ask your administrator"));
}

}  // namespace
}  // namespace dra_cpu::testing
