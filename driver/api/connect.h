#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/api/endpoint.h"
#include "driver/base/clock.h"

namespace dra_cpu::api {

inline constexpr char kServiceAccountDir[] = "/var/run/secrets/kubernetes.io/serviceaccount";

struct ConnectOptions {
  // Empty: KUBECONFIG, else the pod's service account, else ~/.kube/config.
  std::filesystem::path kubeconfig;
  std::string context;  // Empty: the kubeconfig's current one.

  // Told of every finished request and watch, with its HTTP status or 0 for no reply.
  std::function<void(int http_status)> observe;

  // How long a reply may take to begin. A whole call, other than a watch, gets twice as long.
  std::chrono::milliseconds timeout = std::chrono::seconds(15);

  std::filesystem::path service_account_dir = kServiceAccountDir;
  const Clock* clock = &kSystemClock;
};

struct Connection {
  std::unique_ptr<Client> client;
  std::string default_namespace;
};

// Finds and checks the credentials. Makes no request. The process must ignore SIGPIPE.
absl::StatusOr<Connection> Connect(const ConnectOptions& options);

// The same with the pod's service account and nothing else; FailedPrecondition outside a pod. With
// `kubelet` it leads there instead of to the API server. A kubelet's certificate is as a rule
// signed by itself and cannot be verified, so name only the pod's own node.
absl::StatusOr<std::unique_ptr<Client>> ConnectFromPod(const ConnectOptions& options,
                                                       const std::optional<Endpoint>& kubelet = {});

}  // namespace dra_cpu::api
