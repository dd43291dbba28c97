#pragma once

#include <ostream>

#include "driver/base/json.h"
#include "driver/cli/pod_facts.h"

namespace dra_cpu::cli {

// Where a pod's CPUs are, or why it waits: the document that `explain -o json` prints.
Json ExplainPod(const PodFacts& facts);

// That document as a few plain lines.
void PrintExplanation(std::ostream& out, const Json& explanation);

}  // namespace dra_cpu::cli
