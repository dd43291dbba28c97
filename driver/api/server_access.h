// Where the API server is and who we are to it, whether a kubeconfig or the pod says so.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/api/endpoint.h"
#include "driver/base/json.h"

namespace dra_cpu::api {

// A token, key or certificate: inline, or in a file that may be replaced at any time.
struct Material {
  std::string text;
  std::filesystem::path file;  // Wins over `text`.

  bool empty() const { return text.empty() && file.empty(); }
};

// A program that prints credentials.
struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  // On top of our own.
  std::string interactive_mode;                    // Never, IfAvailable or Always.
  std::string install_hint;
  Json cluster;  // What the program is told about the cluster; null for nothing.
};

struct ServerAccess {
  Endpoint endpoint;
  std::string tls_server_name;  // Empty: the endpoint's host.
  bool skip_verification = false;
  Material authority;  // Empty: the system's roots.
  Material token;
  Material certificate;
  Material key;
  std::optional<ExecPlugin> exec;
  std::string default_namespace;

  const std::string& server_name() const {
    return tls_server_name.empty() ? endpoint.host : tls_server_name;
  }
};

}  // namespace dra_cpu::api
