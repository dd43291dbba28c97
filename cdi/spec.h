// The part of the Container Device Interface that the driver uses.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace dra_cpu::cdi {

// A read-only bind mount.
struct Mount {
  std::string host_path;
  std::string container_path;

  friend bool operator==(const Mount&, const Mount&) = default;
};

struct Device {
  std::string name;
  std::map<std::string, std::string> env;
  std::vector<Mount> mounts;

  friend bool operator==(const Device&, const Device&) = default;
};

struct Spec {
  std::string kind;  // "<vendor>/<class>"
  std::map<std::string, std::string> annotations;
  std::vector<Device> devices;

  friend bool operator==(const Spec&, const Spec&) = default;
};

// Returns InvalidArgument for a spec that a runtime would discard. Runtimes do that silently, and
// the pod only ever sees "unresolvable CDI devices".
absl::StatusOr<std::string> Encode(const Spec& spec);

// Reads a JSON spec of any version, and ignores what Spec has no place for.
absl::StatusOr<Spec> Decode(std::string_view text);

// How the kubelet names a device to the runtime.
std::string DeviceId(std::string_view kind, std::string_view name);

// The conventional name of a spec's file: "<vendor>-<class>_<id>.json".
std::string FileName(std::string_view kind, std::string_view id);

}  // namespace dra_cpu::cdi
