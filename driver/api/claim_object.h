// The parts of a ResourceClaim that say whose it is, and what it was allocated.
#pragma once

#include <string>
#include <string_view>

#include "driver/base/json.h"
#include "driver/model/claim.h"

namespace dra_cpu::api {

// The claim's names and its pods, without grants.
model::Claim Identify(const Json& claim);

// The results of all drivers; null if the claim is not allocated.
const Json& ResultsOf(const Json& claim);

// Whether a result is this driver's and takes CPUs, which budgets and admin access do not.
bool TakesCpus(const Json& result);

// Whether any result takes CPUs on `node_name`.
bool TakesCpusOn(const Json& claim, std::string_view node_name);

// The claim's URL path.
std::string PathOf(const model::ObjectRef& claim);

}  // namespace dra_cpu::api
