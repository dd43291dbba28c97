// The driver's entries in a claim's `status.devices`.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "driver/api/client.h"
#include "driver/model/claim.h"
#include "topology/machine.h"

namespace dra_cpu::publish {

struct StatusEntry {
  std::string pool;
  std::string device;
  std::string share_id;
  std::string data;  // JSON.

  friend bool operator==(const StatusEntry&, const StatusEntry&) = default;
};

// One for each grant: its CPUs, their mask and NUMA nodes, and the members of `observed`.
std::vector<StatusEntry> StatusEntries(const Machine& machine, const model::Claim& claim,
                                       const Json& observed);

// Makes `entries` the driver's entries, and changes no other byte of the claim. Writes nothing if
// they are current, or if the claim has moved on.
absl::Status WriteStatus(api::Client& client, const model::ObjectRef& claim,
                         std::vector<StatusEntry> entries);

}  // namespace dra_cpu::publish
