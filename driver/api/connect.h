#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "driver/api/client.h"

namespace dra_cpu::api {

struct ConnectOptions {
  // Empty: KUBECONFIG, else the pod's service account, else ~/.kube/config.
  std::filesystem::path kubeconfig;
  std::string context;  // Empty: the kubeconfig's current one.

  // Told of every finished request and watch, with its HTTP status or 0 for no reply.
  std::function<void(int http_status)> observe;
};

struct Connection {
  std::unique_ptr<Client> client;
  std::string default_namespace;
};

// Finds and checks the credentials. Makes no request.
absl::StatusOr<Connection> Connect(const ConnectOptions& options);

}  // namespace dra_cpu::api
