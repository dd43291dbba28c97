#pragma once

#include <vector>

#include "driver/model/claim.h"
#include "driver/plan/container.h"

namespace dra_cpu::prepare {

// An automatic claim, on the CPUs that it has, for each running container whose cpuset is as large
// as its request and shared with no other. Those are the containers that the kubelet's static
// policy has pinned, and any whose grant an earlier daemon did not get to store. The latter come
// first.
std::vector<model::Claim> ClaimsOfPinned(const std::vector<plan::Container>& containers,
                                         const std::string& node_name);

}  // namespace dra_cpu::prepare
