#include "driver/model/claim.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "driver/base/status.h"

namespace dra_cpu::model {
namespace {

constexpr size_t kMaxLabelSize = 63;
constexpr size_t kMaxSubdomainSize = 253;

absl::Status CheckName(std::string_view what, const std::string& name, size_t max_size) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '.'; };
  if (!name.empty() && name.size() <= max_size && absl::ascii_isalnum(name.front()) &&
      absl::ascii_isalnum(name.back()) && std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return Invalid(
      "%s \"%.80s\" is not valid: use up to %d letters, digits, '-' and '.', with a letter or "
      "digit at each end",
      what, absl::CHexEscape(name), max_size);
}

}  // namespace

absl::Status CheckNames(const ObjectRef& claim) {
  RETURN_IF_ERROR(CheckName("claim UID", claim.uid, kMaxLabelSize));
  RETURN_IF_ERROR(CheckName("namespace", claim.name_space, kMaxLabelSize));
  return CheckName("claim name", claim.name, kMaxSubdomainSize);
}

absl::Status CheckNames(const Claim& claim) {
  RETURN_IF_ERROR(CheckNames(claim.ref));
  if (!claim.pod_claim_name.empty()) {
    RETURN_IF_ERROR(CheckName("pod claim name", claim.pod_claim_name, kMaxLabelSize));
  }
  for (const Grant& grant : claim.grants) {
    RETURN_IF_ERROR(CheckName("request name", grant.top_level_request(), kMaxLabelSize));
  }
  return absl::OkStatus();
}

CpuSet CpusInUse(const Machine& machine, const Grant& grant) {
  if (!grant.options.one_thread) return grant.holding.cpus;
  CpuSet cpus;
  for (const CpuSet& core : machine.cores) {
    if (core.Intersects(grant.holding.cpus)) cpus.Add((core & grant.holding.cpus).front());
  }
  return cpus;
}

CpuSet IdleSiblings(const Machine& machine, const Grant& grant) {
  return grant.holding.cpus - CpusInUse(machine, grant);
}

CpuSet HeldCpus(const Ledger& ledger) {
  CpuSet held;
  for (const auto& [uid, claim] : ledger) {
    for (const Grant& grant : claim->grants) held |= grant.holding.cpus;
  }
  return held;
}

CpuSet SharedParts(const Ledger& ledger) {
  CpuSet cpus;
  for (const auto& [uid, claim] : ledger) {
    for (const Grant& grant : claim->grants) cpus |= grant.shared_part.cpus;
  }
  return cpus;
}

CpuSet WholeNodesOf(const Machine& machine, const CpuSet& cpus) {
  CpuSet whole;
  for (const NumaNode& node : machine.numa_nodes) {
    if (node.cpus.Intersects(cpus)) whole |= node.cpus;
  }
  return whole;
}

}  // namespace dra_cpu::model
