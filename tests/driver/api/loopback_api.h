#pragma once

#include <httplib.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "driver/api/connect.h"
#include "tests/driver/api/certificates.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {

struct LoopbackOptions {
  std::string address = "127.0.0.1";
  bool tls = true;
  bool needs_client_certificate = false;
  CertificateOptions certificate = {.alternative_names = "IP:127.0.0.1,IP:::1"};
  httplib::Server::Handler handler;  // Unset: every reply is an empty object.
};

struct SeenRequest {
  std::string method;
  std::string target;
  std::string authorization;
  std::string client_name;  // From its certificate.
  std::string body;
  int client_port = 0;
};

// A real HTTP server on loopback with an authority of its own, and a folder that holds ca.crt.
// Destroy its clients first.
class LoopbackApi {
 public:
  explicit LoopbackApi(LoopbackOptions options = {});
  ~LoopbackApi();

  // Writes a kubeconfig whose cluster and user have these keys, in YAML's flow style.
  std::filesystem::path Kubeconfig(
      const std::string& user = "token: secret",
      const std::string& cluster = "certificate-authority: ca.crt") const;
  std::unique_ptr<api::Client> Client(api::ConnectOptions options = {}) const;

  std::vector<SeenRequest> seen() const;
  std::string url() const;
  int port() const { return port_; }

  // Closes the server's end of the connection that a request came on, or only its sending half.
  void HangUp(int client_port, int how = SHUT_RDWR) const;

  // Blocks a handler until the server is destroyed.
  void Stall() const { stopping_.wait(false); }

  const TempDir folder;
  const KeyPair authority = Issue({.common_name = "cluster", .authority = true});

 private:
  void Serve(const httplib::Request& request, httplib::Response& response);

  LoopbackOptions options_;
  std::unique_ptr<httplib::Server> server_;
  int port_ = 0;
  std::atomic<bool> stopping_ = false;
  mutable std::mutex mutex_;
  std::vector<SeenRequest> seen_;
  std::jthread thread_;
};

void Reply(httplib::Response& response, int status, const std::string& body);

// Sends each piece as a chunk, calls `then` if it is set, and ends the stream.
void ReplyInChunks(httplib::Response& response, const std::vector<std::string>& pieces,
                   const std::function<void()>& then = {});

// Sets or unsets an environment variable for as long as it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value);
  ~ScopedVariable() { Set(previous_); }

 private:
  void Set(const std::optional<std::string>& value) const;

  const char* name_;
  std::optional<std::string> previous_;
};

}  // namespace dra_cpu::testing
