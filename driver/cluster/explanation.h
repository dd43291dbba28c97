#pragma once

#include "driver/base/json.h"
#include "driver/cluster/pod_facts.h"

namespace dra_cpu::cluster {

// Where a pod's CPUs are, or why it waits: the document that `explain -o json` prints.
Json ExplainPod(const PodFacts& facts);

}  // namespace dra_cpu::cluster
