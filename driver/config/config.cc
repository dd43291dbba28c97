#include "driver/config/config.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <vector>

#include "absl/strings/escaping.h"
#include "driver/base/status.h"
#include "driver/base/yaml.h"
#include "driver/config/values.h"

namespace dra_cpu {
namespace {

using allocator::Level;
using config::ReadBool;
using config::ReadChoice;
using config::ReadCpus;
using config::ReadOneOf;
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
  return ReadOneOf<Pinning>(value, {{"nri", Pinning::kNri}, {"off", Pinning::kOff}});
}

template <auto kIds, auto kAmount>
absl::Status SetCpus(const YAML::Node& value, Config& config) {
  return value.IsMap() ? Set<kAmount, config::ReadCpuAmount>(value, config)
                       : Set<kIds, ReadCpus>(value, config);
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

absl::Status CheckExposePcieRoots(const YAML::Node& value, Config&) {
  ASSIGN_OR_RETURN(const bool expose, ReadBool(value));
  return expose ? absl::OkStatus() : Invalid("PCIe roots cannot be turned off; remove this key");
}

// One key of the file. To add one, give it a field in Config and a row below, and act on the field.
// The row teaches the chart too.
struct Key {
  std::string name;
  Json schema;  // What the chart accepts for it.
  std::function<absl::Status(const YAML::Node& value, Config& config)> read;
  std::string instead;  // For a key that cannot be read: what to do.
};

// One of the definitions in the chart's values.schema.json.
Json Defined(const std::string& name) { return {{"$ref", "#/definitions/" + name}}; }

Json WordsOrBlank(Json words) {
  words.insert(words.end(), {"", nullptr});
  return {{"enum", words}};
}

template <typename T>
Key OneOf(std::string name, T Config::* field,
          const std::vector<std::pair<std::string, T>>& meanings) {
  Json words;
  for (const auto& [word, meaning] : meanings) words.push_back(word);
  return {std::move(name), WordsOrBlank(words),
          [=](const YAML::Node& value, Config& config) -> absl::Status {
            ASSIGN_OR_RETURN(config.*field, ReadOneOf<T>(value, meanings));
            return absl::OkStatus();
          }};
}

const std::vector<Key>& Keys() {
  const Json text = {{"type", "string"}};
  static const std::vector<Key> keys = {
      {"reservedCPUs", Defined("cpus"), SetCpus<&Config::reserved_cpus, &Config::reserved_amount>},
      {"sharedCPUs", Defined("cpus"), SetCpus<&Config::shared_cpus, &Config::shared_amount>},
      {"reservedNamespaces", Defined("namespaces"),
       Set<&Config::reserved_namespaces, config::ReadNamespaces>},
      OneOf("uncoveredClaims", &Config::uncovered_claims,
            {{"warn", UncoveredClaims::kWarn}, {"refuse", UncoveredClaims::kRefuse}}),
      {"wholeCores", Defined("switch"), Set<&Config::whole_cores, ReadBool>},
      {"pinning", WordsOrBlank({"nri", "off", false}), Set<&Config::pinning, ReadPinning>},
      OneOf("mixedSharedSet", &Config::mixed_shared_set,
            {{"auto", MixedSharedSet::kAuto},
             {"pool", MixedSharedSet::kPool},
             {"floor", MixedSharedSet::kFloor}}),
      OneOf("placement", &Config::placement,
            {{"pack", Placement::kPack}, {"spread", Placement::kSpread}}),
      {"memoryNodes", Defined("memoryNodes"), Set<&Config::memory_nodes, config::ReadMemoryNodes>},
      {"reservedMemory", Defined("bytes"), Set<&Config::reserved_memory, config::ReadBytes>},
      {"levels", Defined("levels"), Set<&Config::levels, config::ReadLevels>},
      {"autoClaims", Defined("autoClaims"), Set<&Config::auto_claims, config::ReadAutoClaims>},
      {"budgets", Defined("switch"), Set<&Config::budgets, ReadBool>},

      // dra-driver-cpu's keys.
      {"publishNodeAllocatableResourceMapping", Defined("switch"),
       Set<&Config::publish_node_allocatable_mapping, ReadBool>},
      {"hostnameOverride", text, Set<&Config::hostname_override, ReadWord>},
      {"kubeconfig", text, Set<&Config::kubeconfig, ReadWord>},
      {"apiVersion", WordsOrBlank(Json::array({"v1alpha1"})), CheckApiVersion},
      {"cpuDeviceMode", text, CheckDeviceMode},
      OneOf("groupBy", &Config::group_by,
            {{"numanode", Level::kNuma}, {"socket", Level::kSocket}, {"machine", Level::kMachine}}),
      OneOf("allocator", &Config::chooser,
            {{"cpumanager", CpuChooser::kDriver}, {"external", CpuChooser::kExternal}}),
      {"exposePCIeRoots", Defined("switch"), CheckExposePcieRoots},
      {.name = "sysfsOverlay", .instead = "pass --host-root a folder that holds a whole sys/ tree"},
      {.name = "bindAddress", .instead = "pass --bind-address"},
      {.name = "kubeletRootDir", .instead = "pass --kubelet-root-dir"},
      {.name = "fullPhysicalCPUsOnly", .instead = "use wholeCores"},

      // The top of a Helm values file.
      {.name = "driverConfig", .instead = "move the keys under it to the top of the file"}};
  return keys;
}

absl::Status UnknownKey(const std::string& name) {
  return Invalid("unknown key \"%.80s\"; did you mean \"%s\"?", absl::CHexEscape(name),
                 config::Nearest(name, ConfigKeys()));
}

absl::Status ReadKey(const std::string& name, const YAML::Node& value, Config& config) {
  const auto key = std::ranges::find(Keys(), name, &Key::name);
  if (key == Keys().end()) return UnknownKey(name);
  if (config::IsEmpty(value)) return absl::OkStatus();
  if (key->read == nullptr) return Invalid("%s is not supported; %s", name, key->instead);
  RETURN_IF_ERROR(Within(name, key->read(value, config)));

  const CpuSet both = config.reserved_cpus & config.shared_cpus.value_or(CpuSet());
  if (both.empty()) return absl::OkStatus();
  return Invalid("reservedCPUs and sharedCPUs both hold %s; list each CPU in only one of them",
                 both.ToString());
}

// Keys may come in any order, so they are compared last.
absl::Status CheckKeysAgree(const Config& config) {
  if (!config.reserved_namespaces.empty() && config.reserved_cpus.empty() &&
      config.reserved_amount.count == 0) {
    return Invalid("reservedNamespaces run on reservedCPUs, and there are none; set that key too");
  }
  if (config.auto_claims.enabled &&
      (config.pinning == Pinning::kOff || config.chooser == CpuChooser::kExternal)) {
    return Invalid(
        "autoClaims need `pinning: nri` and `allocator: cpumanager`; turn them off here");
  }
  if (config.chooser == CpuChooser::kExternal) {
    if (!config.levels.empty() && config.levels != PublishedLevels(config)) {
      return Invalid("allocator: external publishes only the level of groupBy; remove levels");
    }
    if (config.budgets.value_or(false)) {
      return Invalid("allocator: external publishes no budgets; remove budgets");
    }
  } else if (config.group_by == Level::kMachine) {
    return Invalid(
        "groupBy: machine needs allocator: external; add that, or remove groupBy and set "
        "deviceClassName: machine.dra.cpu in the claims");
  } else if (config.group_by == Level::kSocket &&
             !PublishedLevels(config).contains(Level::kSocket)) {
    return Invalid("groupBy: socket needs the socket level; add socket to levels");
  }
  return absl::OkStatus();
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
  RETURN_IF_ERROR(Within(path.string(), CheckKeysAgree(config)));
  return config;
}

std::vector<std::string> ConfigKeys() {
  std::vector<std::string> names;
  for (const Key& key : Keys()) {
    if (key.read != nullptr) names.emplace_back(key.name);
  }
  return names;
}

Json SchemaOfConfigKey(const std::string& key) {
  return std::ranges::find(Keys(), key, &Key::name)->schema;
}

std::set<Level> PublishedLevels(const Config& config) {
  if (config.chooser == CpuChooser::kExternal) return {config.group_by};
  if (config.levels.empty()) return {Level::kMachine, Level::kSocket, Level::kNuma};
  return config.levels;
}

bool PublishesBudgets(const Config& config) {
  return config.budgets.value_or(config.chooser == CpuChooser::kDriver);
}

}  // namespace dra_cpu
