#include "driver/cluster/daemon_settings.h"

#include <yaml-cpp/yaml.h>

#include "driver/cluster/driver_presence.h"

namespace dra_cpu::cluster {

DaemonSettings SettingsOfDaemon(const Json& pod) {
  DaemonSettings settings;
  for (const Json& variable : At(DaemonContainer(pod), "env")) {
    if (TextAt(variable, "name") == "DRA_CPU_RESCHEDULE")
      settings.reschedules = TextAt(variable, "value") == "true";
  }
  try {
    YAML::Node automatic =
        YAML::Load(TextAt(pod, "metadata", "annotations", "dra.cpu/config"))["autoClaims"];
    settings.auto_claims = automatic["enabled"].as<bool>(false);
    const YAML::Node namespaces = automatic["namespaces"];
    if (namespaces.IsScalar()) settings.auto_namespaces.insert(namespaces.Scalar());
    for (const YAML::Node& name : namespaces) settings.auto_namespaces.insert(name.Scalar());
  } catch (const YAML::Exception&) {
    return {.reschedules = settings.reschedules};  // The daemon itself says what is wrong with it.
  }
  return settings;
}

}  // namespace dra_cpu::cluster
