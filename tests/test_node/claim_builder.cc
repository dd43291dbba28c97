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

}  // namespace dra_cpu::testing
