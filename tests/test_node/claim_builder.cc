#include "tests/test_node/claim_builder.h"

namespace dra_cpu::testing {

model::ObjectRef ClaimRef(const std::string& name) { return {"default", name, "uid-" + name}; }

model::ObjectRef PodRef(const std::string& name) {
  return {"default", name + "-pod", "pod-uid-" + name};
}

Json ConfigEntry(Json cpu_config, const std::vector<std::string>& requests,
                 const std::string& source) {
  const Json parameters = {{"apiVersion", "v1alpha1"}, {"cpuConfig", std::move(cpu_config)}};
  return {{"source", source},
          {"requests", requests},
          {"opaque", {{"driver", "dra.cpu"}, {"parameters", parameters}}}};
}

Json AllocatedClaim(const std::string& name, const std::vector<Result>& results,
                    const Json& cpu_config) {
  Json claim = {
      {"metadata", {{"namespace", "default"}, {"name", name}, {"uid", ClaimRef(name).uid}}}};
  claim["status"]["reservedFor"].push_back(
      {{"resource", "pods"}, {"name", PodRef(name).name}, {"uid", PodRef(name).uid}});
  Json& devices = claim["status"]["allocation"]["devices"];
  if (!cpu_config.is_null()) devices["config"].push_back(ConfigEntry(cpu_config));
  for (const Result& result : results) {
    Json entry = {{"request", result.request},
                  {"driver", result.driver},
                  {"pool", kNodeName},
                  {"device", result.device},
                  {"shareID", "share-" + std::to_string(devices["results"].size())}};
    if (!result.cpus.is_null()) entry["consumedCapacity"]["dra.cpu/cpu"] = result.cpus;
    devices["results"].push_back(std::move(entry));
  }
  return claim;
}

Json GuaranteedPod(const std::string& name, const std::map<std::string, std::string>& cpus) {
  const model::ObjectRef ref = PodRef(name);
  Json pod = {{"metadata", {{"namespace", ref.name_space}, {"name", ref.name}, {"uid", ref.uid}}},
              {"status", {{"phase", "Pending"}, {"qosClass", "Guaranteed"}}}};
  for (const auto& [container, amount] : cpus) {
    const Json resources = {{"requests", {{"cpu", amount}}}, {"limits", {{"cpu", amount}}}};
    pod["spec"][container.starts_with("init") ? "initContainers" : "containers"].push_back(
        {{"name", container}, {"resources", resources}});
  }
  return pod;
}

}  // namespace dra_cpu::testing
