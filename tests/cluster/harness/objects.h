// Claims and pods as small structs. What they lack goes into `patch`, a JSON merge patch.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/base/json.h"
#include "tests/cluster/harness/process.h"

namespace dra_cpu::e2e {

inline constexpr char kNumaClass[] = "numa.dra.cpu";
inline constexpr char kSocketClass[] = "socket.dra.cpu";
inline constexpr char kMachineClass[] = "machine.dra.cpu";

// A JSON literal. Throws if it is malformed.
Json JsonOf(const std::string& text);

struct Request {
  std::string name = "cpus";
  std::string device_class = kNumaClass;
  int cpus = 1;                  // 0: no amount, as for another driver's class.
  std::optional<int> numa_node;  // Selects that NUMA device.
  std::optional<int> socket;     // Selects the devices of that socket.
  std::string parameters;        // The cpuConfig as JSON, such as R"({"movable": false})".
  std::string patch;             // For `exactly`.
};

struct Claim {
  std::string name = "cpus";
  std::vector<Request> requests = {Request{}};
  std::string patch;  // For `spec.devices`, such as constraints.
};

struct Container {
  std::string name = "app";
  std::optional<Words> claims;  // Each "claim" or "claim/request". Unset: all of the pod's.
  std::string cpu_request;      // Such as "1500m".
  std::string cpu_limit;
  std::map<std::string, std::string> env;
  std::string image = "localhost/busybox:test";
  Words command;  // Empty: idles until it is stopped.
  std::string patch;
};

struct Pod {
  std::string name;
  std::vector<Claim> claims;  // Each becomes the ResourceClaimTemplate "POD-CLAIM".
  Words shared_claims;        // The names of ResourceClaims that the test created.
  std::vector<Container> init_containers;
  std::vector<Container> containers = {Container{}};
  std::string patch;  // For `spec`.
};

// A pod with one container and one claim of one request.
Pod PodWith(const std::string& name, const Request& request);

// A container that the static policy would pin if `cpus` is whole, and a pod of one such.
Container Guaranteed(const std::string& name, const std::string& cpus);
Pod GuaranteedPod(const std::string& name, const std::string& cpus = "1");

// A ResourceClaim.
Json ToJson(const Claim& claim);

// A List of the pods and their templates.
Json ToJson(const std::vector<Pod>& pods);

}  // namespace dra_cpu::e2e
