#include "driver/config/config.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "driver/base/status.h"
#include "driver/base/yaml.h"
#include "driver/config/values.h"

namespace dra_cpu {
namespace {

using config::ReadBool;
using config::ReadChoice;
using config::ReadCpus;
using config::ReadWord;

constexpr size_t kMaxConfigBytes = size_t{256} << 10;

template <auto kField, auto kRead>
absl::Status Set(const YAML::Node& value, Config& config) {
  ASSIGN_OR_RETURN(config.*kField, kRead(value));
  return absl::OkStatus();
}

absl::StatusOr<Pinning> ReadPinning(const YAML::Node& value) {
  // Helm reads YAML 1.1, where an unquoted `off` is a boolean, and writes it back as `false`.
  if (!ReadBool(value).value_or(true)) return Pinning::kOff;
  ASSIGN_OR_RETURN(const std::string choice, ReadChoice(value, {"nri", "off"}));
  return choice == "nri" ? Pinning::kNri : Pinning::kOff;
}

absl::StatusOr<MixedSharedSet> ReadMixedSharedSet(const YAML::Node& value) {
  ASSIGN_OR_RETURN(const std::string choice, ReadChoice(value, {"auto", "pool", "floor"}));
  if (choice == "auto") return MixedSharedSet::kAuto;
  return choice == "pool" ? MixedSharedSet::kPool : MixedSharedSet::kFloor;
}

absl::Status CheckApiVersion(const YAML::Node& value, Config&) {
  return ReadChoice(value, {"v1alpha1"}).status();
}

absl::Status CheckDeviceMode(const YAML::Node& value, Config&) {
  ASSIGN_OR_RETURN(const std::string mode, ReadChoice(value, {"grouped", "individual"}));
  if (mode == "grouped") return absl::OkStatus();
  return Invalid(
      "a device per CPU is not offered; remove this key, and have claims request the capacity "
      "dra.cpu/cpu, with cpuConfig.cpuset where they need particular CPUs");
}

// Class dra.cpu always means a NUMA node. To accept another grouping would quietly change what
// existing claims get.
absl::Status CheckGroupBy(const YAML::Node& value, Config&) {
  ASSIGN_OR_RETURN(const std::string group, ReadChoice(value, {"numanode", "socket", "machine"}));
  if (group == "numanode") return absl::OkStatus();
  return Invalid(
      "every level is published, and class dra.cpu always means a NUMA node; remove this key, and "
      "set deviceClassName: %s.dra.cpu in the claims",
      group);
}

absl::Status CheckAllocator(const YAML::Node& value, Config&) {
  ASSIGN_OR_RETURN(const std::string allocator, ReadChoice(value, {"cpumanager", "external"}));
  if (allocator == "cpumanager") return absl::OkStatus();
  return Invalid(
      "there is no external mode; remove this key: any claim may name its CPUs with "
      "cpuConfig.cpuset");
}

absl::Status CheckExposePcieRoots(const YAML::Node& value, Config&) {
  ASSIGN_OR_RETURN(const bool expose, ReadBool(value));
  return expose ? absl::OkStatus() : Invalid("PCIe roots are always published; remove this key");
}

struct Key {
  std::string_view name;
  absl::Status (*read)(const YAML::Node& value, Config& config) = nullptr;
  std::string_view instead;  // For a key that cannot be read: what to do.
};

constexpr auto kKeys = std::to_array<Key>({
    {"reservedCPUs", Set<&Config::reserved_cpus, ReadCpus>},
    {"sharedCPUs", Set<&Config::shared_cpus, ReadCpus>},
    {"wholeCores", Set<&Config::whole_cores, ReadBool>},
    {"pinning", Set<&Config::pinning, ReadPinning>},
    {"mixedSharedSet", Set<&Config::mixed_shared_set, ReadMixedSharedSet>},
    {"memoryNodes", Set<&Config::memory_nodes, config::ReadMemoryNodes>},

    // dra-driver-cpu's keys.
    {"publishNodeAllocatableResourceMapping",
     Set<&Config::publish_node_allocatable_mapping, ReadBool>},
    {"hostnameOverride", Set<&Config::hostname_override, ReadWord>},
    {"kubeconfig", Set<&Config::kubeconfig, ReadWord>},
    {"apiVersion", CheckApiVersion},
    {"cpuDeviceMode", CheckDeviceMode},
    {"groupBy", CheckGroupBy},
    {"allocator", CheckAllocator},
    {"exposePCIeRoots", CheckExposePcieRoots},
    {.name = "sysfsOverlay", .instead = "pass --host-root a folder that holds a whole sys/ tree"},
    {.name = "bindAddress", .instead = "pass --bind-address"},
    {.name = "kubeletRootDir", .instead = "pass --kubelet-root-dir"},
    {.name = "fullPhysicalCPUsOnly", .instead = "use wholeCores"},

    // The top of a Helm values file.
    {.name = "driverConfig", .instead = "move the keys under it to the top of the file"},
});

absl::Status UnknownKey(const std::string& name) {
  std::vector<std::string> names;
  for (const Key& key : kKeys) {
    if (key.read != nullptr) names.emplace_back(key.name);
  }
  return Invalid("unknown key \"%.80s\"; did you mean \"%s\"?", absl::CHexEscape(name),
                 config::Nearest(name, names));
}

absl::Status ReadKey(const std::string& name, const YAML::Node& value, Config& config) {
  const auto* key = std::ranges::find(kKeys, name, &Key::name);
  if (key == kKeys.end()) return UnknownKey(name);
  if (config::IsEmpty(value)) return absl::OkStatus();
  if (key->read == nullptr) return Invalid("%s is not supported; %s", name, key->instead);
  RETURN_IF_ERROR(Within(name, key->read(value, config)));

  const CpuSet both = config.reserved_cpus & config.shared_cpus.value_or(CpuSet());
  if (both.empty()) return absl::OkStatus();
  return Invalid("reservedCPUs and sharedCPUs both hold %s; list each CPU in only one of them",
                 both.ToString());
}

}  // namespace

absl::StatusOr<Config> LoadConfig(const std::filesystem::path& path) {
  Config config;
  if (path.empty()) return config;
  ASSIGN_OR_RETURN(const YAML::Node root, LoadYaml(path, kMaxConfigBytes));
  if (config::IsEmpty(root)) return config;

  const auto place = [&](const YAML::Node& node) {
    return absl::StrFormat("%s:%d", path.string(), node.Mark().line + 1);
  };
  if (!root.IsMap()) {
    return Invalid("%s: expected lines such as \"reservedCPUs: 0-1\", with a space after the colon",
                   place(root));
  }
  for (const auto& entry : root) {
    RETURN_IF_ERROR(
        Within(place(entry.first), ReadKey(entry.first.Scalar(), entry.second, config)));
  }
  return config;
}

}  // namespace dra_cpu
