#include "driver/api/tls.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <vector>

#include "driver/base/status.h"

namespace dra_cpu::api {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

auto OpenText(const std::string& text) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
}

// Without this, OpenSSL would ask for a passphrase on the terminal.
int NoPassphrase(char*, int, int, void*) { return -1; }

std::string Describe(std::string_view what, const Material& source) {
  return absl::StrFormat("%s%s%s", what, source.file.empty() ? "" : " ", source.file.string());
}

absl::StatusOr<std::vector<Certificate>> ParseCertificates(const std::string& pem,
                                                           const std::string& what) {
  const auto text = OpenText(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(text.get(), nullptr, NoPassphrase, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  const bool complete = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (complete && !certificates.empty()) return certificates;
  return Invalid("%s is not a PEM certificate; copy it again, from its BEGIN to its END line",
                 what);
}

absl::Status VerifyServer(SSL_CTX* context, const ServerAccess& settings,
                          const std::string& authority) {
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  X509_VERIFY_PARAM* rules = SSL_CTX_get0_param(context);
  X509_VERIFY_PARAM_set_hostflags(
      rules, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const std::string& name = settings.server_name();
  if ((IsIpAddress(name) ? X509_VERIFY_PARAM_set1_ip_asc(rules, name.c_str())
                         : X509_VERIFY_PARAM_set1_host(rules, name.data(), name.size())) != 1) {
    return Invalid("cannot check certificates against the name \"%s\"", name);
  }
  if (settings.authority.empty()) {
    SSL_CTX_set_default_verify_paths(context);
    return absl::OkStatus();
  }

  // A cluster's authority may itself be an intermediate one.
  X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
  ASSIGN_OR_RETURN(
      const std::vector<Certificate> roots,
      ParseCertificates(authority, Describe("the certificate authority", settings.authority)));
  for (const Certificate& root : roots) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root.get());
  }
  return absl::OkStatus();
}

absl::Status IdentifyClient(SSL_CTX* context, const ServerAccess& settings,
                            const TlsMaterial& material) {
  const std::string what = Describe("the client certificate", settings.certificate);
  ASSIGN_OR_RETURN(const std::vector<Certificate> chain,
                   ParseCertificates(material.certificate, what));
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(OpenText(material.key).get(), nullptr, NoPassphrase, nullptr),
      EVP_PKEY_free);
  if (!key) {
    return Invalid("%s is not a PEM key without a passphrase (%s)",
                   Describe("the client key", settings.key), TakeTlsError());
  }
  if (X509_check_private_key(chain[0].get(), key.get()) != 1) {
    return Invalid("%s does not belong to the client key (%s)", what, TakeTlsError());
  }
  bool usable = SSL_CTX_use_certificate(context, chain[0].get()) == 1 &&
                SSL_CTX_use_PrivateKey(context, key.get()) == 1;
  for (size_t i = 1; usable && i < chain.size(); ++i) {
    usable = SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1;
  }
  return usable ? absl::OkStatus() : Invalid("cannot use %s: %s", what, TakeTlsError());
}

}  // namespace

absl::StatusOr<std::shared_ptr<SSL_CTX>> MakeTlsContext(const ServerAccess& settings,
                                                        const TlsMaterial& material) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context) return absl::InternalError("cannot start OpenSSL: " + TakeTlsError());
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  if (!settings.skip_verification) {
    RETURN_IF_ERROR(VerifyServer(context.get(), settings, material.authority));
  }
  if (!settings.certificate.empty() || !material.certificate.empty()) {
    RETURN_IF_ERROR(IdentifyClient(context.get(), settings, material));
  }
  return context;
}

std::string TakeTlsError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown TLS error";
}

bool IsIpAddress(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

}  // namespace dra_cpu::api
