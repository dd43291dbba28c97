#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace dra_cpu::testing {

struct CertificateOptions {
  std::string common_name = "test";
  std::string alternative_names;  // Such as "IP:127.0.0.1,DNS:api.test".
  bool authority = false;
  bool expired = false;
};

struct KeyPair {
  std::shared_ptr<X509> certificate;
  std::shared_ptr<EVP_PKEY> key;

  std::string CertificatePem() const;
  std::string KeyPem() const;
};

// Self-signed if `issuer` is null.
KeyPair Issue(const CertificateOptions& options, const KeyPair* issuer = nullptr);

}  // namespace dra_cpu::testing
