#include "driver/publish/slices/pool.h"

#include <zlib.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "driver/base/names.h"
#include "driver/base/status.h"

namespace dra_cpu::slices {
namespace {

constexpr size_t kMaxNameSize = 253;

// The lower of the API's two limits, which holds once a device has a list attribute.
constexpr size_t kMaxDevicesPerSlice = 64;

std::string SliceName(const std::string& node_name, std::string_view suffix) {
  std::string name = absl::StrFormat("%s-%s-%s", node_name, kDriverName, suffix);
  if (name.size() <= kMaxNameSize) return name;
  const uLong hash = crc32_z(0, reinterpret_cast<const Bytef*>(node_name.data()), node_name.size());
  return absl::StrFormat("%.200s%08x-%s-%s", node_name, hash, kDriverName, suffix);
}

// For each request, the scheduler runs selectors on one device after another until one fits. So the
// first device is followed by what the commonest claim needs: its budgets, then the NUMA nodes. In
// a slice of their own, the budgets might be reached only after every CPU device.
std::vector<Json> InSearchOrder(std::vector<Json> devices, const std::vector<Json>& budgets) {
  if (devices.empty()) return devices;
  devices.insert(devices.begin() + 1, budgets.begin(), budgets.end());
  std::stable_partition(devices.begin() + 1, devices.end(), [](const Json& device) {
    const std::string level = TextAt(device, "attributes", "dra.cpu/level", "string");
    return level != "socket" && level != "anchor";
  });
  return devices;
}

// Kubernetes 1.34 also checks each request against the first device of its slice, so every slice
// after the first starts with a copy of `anchor`.
std::vector<Json> FillSlices(std::vector<Json> devices, Json anchor, const std::string& node_name) {
  std::vector<Json> slices;
  for (Json& device : devices) {
    if (slices.empty() || At(slices.back(), "spec", "devices").size() == kMaxDevicesPerSlice) {
      const std::string suffix = std::to_string(slices.size());
      slices.push_back({{"apiVersion", "resource.k8s.io/v1"},
                        {"kind", "ResourceSlice"},
                        {"metadata", {{"name", SliceName(node_name, suffix)}}},
                        {"spec", {{"driver", kDriverName}, {"nodeName", node_name}}}});
      if (slices.size() > 1 && !anchor.is_null()) {
        anchor["name"] = absl::StrFormat("budgetanchor%03d", slices.size() - 1);
        slices.back()["spec"]["devices"].push_back(anchor);
      }
    }
    slices.back()["spec"]["devices"].push_back(std::move(device));
  }
  return slices;
}

}  // namespace

std::vector<Json> MakeSlices(Devices devices, const std::string& node_name) {
  std::vector<Json> slices = FillSlices(InSearchOrder(std::move(devices.cpus), devices.budgets),
                                        std::move(devices.anchor), node_name);
  for (Json& slice : slices) {
    slice["spec"]["pool"] = {
        {"name", node_name}, {"generation", 1}, {"resourceSliceCount", slices.size()}};
  }
  return slices;
}

absl::Status CheckNodeName(const std::string& node_name) {
  const auto alphanumeric = [](char c) { return absl::ascii_islower(c) || absl::ascii_isdigit(c); };
  const auto allowed = [&](char c) { return alphanumeric(c) || c == '-' || c == '.'; };
  if (!node_name.empty() && node_name.size() <= kMaxNameSize && alphanumeric(node_name.front()) &&
      alphanumeric(node_name.back()) && std::ranges::all_of(node_name, allowed)) {
    return absl::OkStatus();
  }
  return Invalid(
      "\"%.300s\" is not a node name; set --node-name or NODE_NAME to this node's name "
      "in `kubectl get nodes`",
      node_name);
}

}  // namespace dra_cpu::slices
