#include "tests/driver/api/loopback_api.h"

#include <array>
#include <cstdlib>

#include "absl/strings/str_format.h"
#include "driver/api/endpoint.h"
#include "tests/support/checks.h"

namespace dra_cpu::testing {
namespace {

std::string ClientNameOf(const httplib::Request& request) {
  X509* certificate = request.ssl != nullptr ? SSL_get0_peer_certificate(request.ssl) : nullptr;
  if (certificate == nullptr) return "";
  std::array<char, 64> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name.data(),
                            name.size());
  return name.data();
}

int PortOf(int fd, decltype(&getpeername) end) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  const bool known = end(fd, reinterpret_cast<sockaddr*>(&address), &size) == 0;
  return known && address.sin_family == AF_INET ? ntohs(address.sin_port) : -1;
}

}  // namespace

LoopbackApi::LoopbackApi(LoopbackOptions options) : options_(std::move(options)) {
  WriteText(folder / "ca.crt", authority.CertificatePem());
  if (options_.tls) {
    const KeyPair own = Issue(options_.certificate, &authority);
    server_ = std::make_unique<httplib::SSLServer>([&](SSL_CTX& context) {
      X509_STORE_add_cert(SSL_CTX_get_cert_store(&context), authority.certificate.get());
      if (options_.needs_client_certificate) {
        SSL_CTX_set_verify(&context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
      }
      return SSL_CTX_use_certificate(&context, own.certificate.get()) == 1 &&
             SSL_CTX_use_PrivateKey(&context, own.key.get()) == 1;
    });
  } else {
    server_ = std::make_unique<httplib::Server>();
  }
  const auto serve = [this](const auto& request, auto& response) { Serve(request, response); };
  const std::string any = R"([\s\S]*)";
  server_->Get(any, serve).Post(any, serve).Put(any, serve).Delete(any, serve);
  server_->set_tcp_nodelay(true).set_keep_alive_max_count(1000).set_keep_alive_timeout(60);
  server_->set_socket_options([](socket_t) {});  // The default would share ports between tests.
  port_ = server_->bind_to_any_port(options_.address);
  if (port_ < 0) return;
  thread_ = std::jthread([this] { server_->listen_after_bind(); });
  REQUIRE(Eventually([&] { return server_->is_running(); }));
}

LoopbackApi::~LoopbackApi() {
  stopping_ = true;
  stopping_.notify_all();
  server_->stop();
}

std::filesystem::path LoopbackApi::Kubeconfig(const std::string& user,
                                              const std::string& cluster) const {
  return WriteText(folder / "kubeconfig", absl::StrFormat(R"(current-context: test
contexts: [{name: test, context: {cluster: here, user: me}}]
clusters: [{name: here, cluster: {server: "%s", %s}}]
users: [{name: me, user: {%s}}]
)",
                                                          url(), cluster, user));
}

std::unique_ptr<api::Client> LoopbackApi::Client(api::ConnectOptions options) const {
  if (options.kubeconfig.empty()) options.kubeconfig = Kubeconfig();
  return Must(api::Connect(options)).client;
}

std::vector<SeenRequest> LoopbackApi::seen() const {
  const std::lock_guard lock(mutex_);
  return seen_;
}

std::string LoopbackApi::url() const {
  return api::Endpoint{.tls = options_.tls, .host = options_.address, .port = port_}.ToString();
}

// httplib does not hand out its sockets, but they are this process's own.
void LoopbackApi::HangUp(int client_port, int how) const {
  for (int fd = 0; fd < 256; ++fd) {
    if (PortOf(fd, getsockname) == port_ && PortOf(fd, getpeername) == client_port)
      shutdown(fd, how);
  }
}

void LoopbackApi::Serve(const httplib::Request& request, httplib::Response& response) {
  {
    const std::lock_guard lock(mutex_);
    seen_.push_back({request.method, request.target, request.get_header_value("Authorization"),
                     ClientNameOf(request), request.body, request.remote_port});
  }
  response.status = 200;
  if (options_.handler) options_.handler(request, response);
  if (response.body.empty() && !response.content_provider_) Reply(response, response.status, "{}");
}

void Reply(httplib::Response& response, int status, const std::string& body) {
  response.status = status;
  response.set_content(body, "application/json");
}

void ReplyInChunks(httplib::Response& response, const std::vector<std::string>& pieces,
                   const std::function<void()>& then) {
  response.set_chunked_content_provider("application/json", [=](size_t, httplib::DataSink& sink) {
    for (const std::string& piece : pieces) sink.write(piece.data(), piece.size());
    if (then) then();
    sink.done();
    return true;
  });
}

ScopedVariable::ScopedVariable(const char* name, const std::optional<std::string>& value)
    : name_(name) {
  if (const char* previous = std::getenv(name)) previous_ = previous;
  Set(value);
}

void ScopedVariable::Set(const std::optional<std::string>& value) const {
  if (value) {
    setenv(name_, value->c_str(), 1);
  } else {
    unsetenv(name_);
  }
}

}  // namespace dra_cpu::testing
