// Whether the cluster still has the classes and admission policies that the chart gave it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/cluster/check.h"

namespace dra_cpu::cluster {

// The driver's admission policies, of both kinds.
struct Policies {
  std::map<std::string, Json> specs;  // By name.
  std::set<std::string> bound;        // The policies that some binding names.
  bool can_mutate = false;            // Whether the server has MutatingAdmissionPolicy.
};

struct Installation {
  absl::StatusOr<std::vector<Json>> classes;
  absl::StatusOr<Policies> policies;
  std::vector<Json> daemon_sets;
  bool publishes_budgets = false;
  int kubernetes_minor = 0;  // 0 if it is not known.
};

Installation ReadInstallation(api::Reader& client, std::vector<Json> daemon_sets);

std::vector<Check> JudgeClasses(const Installation& installation);
std::vector<Check> JudgePolicies(const Installation& installation);

}  // namespace dra_cpu::cluster
