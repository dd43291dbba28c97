#include "driver/plan/creation.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "driver/base/names.h"
#include "driver/model/variables.h"

namespace dra_cpu::plan {

std::map<std::string, std::string> DecideVariables(const ContainerPlan& plan) {
  const Machine& machine = plan.snapshot->layout->machine;
  const Split& split = plan.wanted.split;
  std::map<std::string, CpuSet> cpus_by_claim_uid;
  for (const HeldGrant& one : plan.held) {
    cpus_by_claim_uid[one.claim->ref.uid] |= one.grant->holding.cpus & split.exclusive;
  }
  auto variables = model::CpuVariables(machine, cpus_by_claim_uid);
  if (!split.shared.empty()) variables[kSharedCpusetVariable] = split.shared.ToString();
  variables["DRA_DPDK_LCORES"] = LcoreMap(split);
  return variables;
}

std::string LcoreMap(const Split& split) {
  std::vector<std::string> lcores;
  if (!split.shared.empty()) lcores.push_back("0@(" + split.shared.ToString() + ")");
  for (const int cpu : split.exclusive) {
    lcores.push_back(absl::StrFormat("%d@%d", lcores.size(), cpu));
  }
  return absl::StrJoin(lcores, ",");
}

}  // namespace dra_cpu::plan
