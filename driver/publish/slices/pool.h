#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "driver/base/json.h"
#include "driver/publish/slices/devices.h"

namespace dra_cpu::slices {

// The node's ResourceSlices, usually just one, at generation 1 and without an owner. Their names
// follow from the node's, so a create whose reply was lost cannot leave a duplicate.
std::vector<Json> MakeSlices(Devices devices, const std::string& node_name);

// The server would refuse the slices of a node with a name that fails this.
absl::Status CheckNodeName(const std::string& node_name);

}  // namespace dra_cpu::slices
