#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/base/json.h"
#include "driver/model/claim.h"

namespace dra_cpu::testing {

inline constexpr char kNodeName[] = "node-1";

// One allocation result.
struct Result {
  std::string device = "cpudevmachine";
  Json cpus = 1;  // Null for a result without consumed capacity.
  std::string request = "cpus";
  std::string driver = "dra.cpu";
};

// The claim called `name`, and the pod that it is reserved for.
model::ObjectRef ClaimRef(const std::string& name);
model::ObjectRef PodRef(const std::string& name);

// An entry of an allocation's config list.
Json ConfigEntry(Json cpu_config, const std::vector<std::string>& requests = {},
                 const std::string& source = "FromClaim");

// A ResourceClaim as the scheduler leaves it. `cpu_config` applies to all its requests.
Json AllocatedClaim(const std::string& name, const std::vector<Result>& results,
                    const Json& cpu_config = {});

// The Guaranteed, pending pod PodRef(name), whose containers request these CPUs, such as "1500m".
// Those whose names start with "init" are init containers.
Json GuaranteedPod(const std::string& name, const std::map<std::string, std::string>& cpus);

}  // namespace dra_cpu::testing
