#include "tests/driver/api/certificates.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

namespace dra_cpu::testing {
namespace {

template <typename Write>
std::string WrittenBy(const Write& write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), BIO_free);
  write(memory.get());
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(memory.get(), &data);
  return {data, size};
}

void AddExtension(X509* certificate, int id, const std::string& value) {
  X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str());
  X509_add_ext(certificate, extension, -1);
  X509_EXTENSION_free(extension);
}

}  // namespace

std::string KeyPair::CertificatePem() const {
  return WrittenBy([&](BIO* out) { PEM_write_bio_X509(out, certificate.get()); });
}

std::string KeyPair::KeyPem() const {
  return WrittenBy([&](BIO* out) {
    PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

KeyPair Issue(const CertificateOptions& options, const KeyPair* issuer) {
  KeyPair pair = {{X509_new(), X509_free},
                  {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free}};
  const KeyPair& signer = issuer != nullptr ? *issuer : pair;
  X509* certificate = pair.certificate.get();
  X509_set_version(certificate, X509_VERSION_3);
  X509_set_pubkey(certificate, pair.key.get());
  X509_gmtime_adj(X509_getm_notBefore(certificate), -7200);
  X509_gmtime_adj(X509_getm_notAfter(certificate), options.expired ? -3600 : 3600);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(options.common_name.c_str()),
                             -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get()));
  if (options.authority) AddExtension(certificate, NID_basic_constraints, "critical,CA:TRUE");
  if (!options.alternative_names.empty()) {
    AddExtension(certificate, NID_subject_alt_name, options.alternative_names);
  }
  X509_sign(certificate, signer.key.get(), EVP_sha256());
  return pair;
}

}  // namespace dra_cpu::testing
