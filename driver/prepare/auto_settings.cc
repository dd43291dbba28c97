#include "driver/prepare/auto_settings.h"

#include "driver/base/names.h"
#include "driver/base/status.h"
#include "driver/model/device_name.h"
#include "driver/prepare/parameters.h"

namespace dra_cpu::prepare {
namespace {

constexpr char kTemplateName[] = "dra-cpu-auto";
constexpr char kOptInLabel[] = "dra.cpu/auto";

// The devices of a claim's spec, as the node's configuration would write them.
Json DevicesOf(const AutoClaimsConfig& config) {
  Json cpu_config = config.cpu_config;
  if (model::IsBlank(At(cpu_config, "movable"))) cpu_config["movable"] = false;
  Json devices;
  devices["requests"][0]["exactly"]["deviceClassName"] = config.device_class;
  devices["config"][0]["opaque"] = {{"driver", kDriverName},
                                    {"parameters", {{"cpuConfig", cpu_config}}}};
  return devices;
}

// A class's selectors are not evaluated, so only its name tells its level.
allocator::Level LevelOf(const std::string& device_class, const Config& config) {
  using enum allocator::Level;
  if (device_class == kDriverName) return config.group_by;
  for (const allocator::Level level : {kNuma, kSocket}) {
    const std::string ending = absl::StrFormat(".%s.%s", model::LevelName(level), kDriverName);
    if (("." + device_class).ends_with(ending)) return level;
  }
  return kMachine;
}

}  // namespace

absl::StatusOr<bool> IsOptedIn(api::Client& client, const Config& config,
                               const std::string& name_space) {
  const AutoClaimsConfig& wanted = config.auto_claims;
  if (!wanted.enabled) return false;
  if (wanted.namespaces.contains(name_space) || wanted.namespaces.contains("*")) return true;
  ASSIGN_OR_RETURN(const Json object,
                   Within("cannot read its namespace",
                          client.Get("/api/v1/namespaces/" + api::Escape(name_space))));
  return TextAt(object, "metadata", "labels", kOptInLabel) == "true";
}

absl::StatusOr<AutoSettings> ReadAutoSettings(api::Client& client, const Config& config,
                                              const std::string& name_space) {
  const absl::StatusOr<Json> own =
      client.Get(absl::StrFormat("%s/namespaces/%s/resourceclaimtemplates/%s", kResourceApi,
                                 api::Escape(name_space), kTemplateName));
  if (!absl::IsNotFound(own.status())) {
    RETURN_IF_ERROR(Within("cannot read the template dra-cpu-auto", own.status()));
  }
  const Json devices =
      own.ok() ? At(*own, "spec", "spec", "devices") : DevicesOf(config.auto_claims);
  if (At(devices, "requests").empty()) return Invalid("the template dra-cpu-auto has no request");
  const Json& request = At(devices, "requests").front();
  const Json& ways = At(request, "firstAvailable");
  const Json& way = ways.empty() ? At(request, "exactly") : ways.front();
  const std::string name = TextAt(way, "deviceClassName");

  AutoSettings settings{.level = LevelOf(name, config)};
  Json configs = At(devices, "config");
  // The chart's three plain classes have no parameters.
  if (name != absl::StrFormat("%s.%s", model::LevelName(settings.level), kDriverName)) {
    ASSIGN_OR_RETURN(const Json device_class,
                     Within("cannot read the DeviceClass " + name,
                            client.Get(absl::StrFormat("%s/deviceclasses/%s", kResourceApi,
                                                       api::Escape(name)))));
    for (Json entry : At(device_class, "spec", "config")) {
      entry["source"] = "FromClass";
      configs.push_back(std::move(entry));
    }
  }
  RETURN_IF_ERROR(CheckParameterSize(configs));
  ASSIGN_OR_RETURN(settings.options,
                   ParametersFor(configs, TextAt(request, "name") + "/" + TextAt(way, "name")));
  if (settings.options.cpuset) return Invalid("`cpuset` cannot serve automatic claims");
  return settings;
}

}  // namespace dra_cpu::prepare
