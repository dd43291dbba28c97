#include "driver/slices/pool.h"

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

// Kubernetes 1.34 also checks each request against the first device of its slice, so every slice
// after the first starts with a copy of `anchor`.
void AppendSlices(std::vector<Json> devices, Json anchor, const std::string& node_name,
                  std::string_view label, std::vector<Json>& slices) {
  int count = 0;
  for (Json& device : devices) {
    if (count == 0 || At(slices.back(), "spec", "devices").size() == kMaxDevicesPerSlice) {
      const std::string suffix = absl::StrFormat("%s%d", label, count);
      slices.push_back({{"apiVersion", "resource.k8s.io/v1"},
                        {"kind", "ResourceSlice"},
                        {"metadata", {{"name", SliceName(node_name, suffix)}}},
                        {"spec", {{"driver", kDriverName}, {"nodeName", node_name}}}});
      if (count++ > 0) {
        anchor["name"] = absl::StrFormat("budgetanchor%03d", slices.size() - 1);
        slices.back()["spec"]["devices"].push_back(anchor);
      }
    }
    slices.back()["spec"]["devices"].push_back(std::move(device));
  }
}

}  // namespace

std::vector<Json> MakeSlices(Devices devices, const std::string& node_name) {
  std::vector<Json> slices;
  const Json anchor = devices.budgets.empty() ? Json() : devices.budgets.front();
  AppendSlices(std::move(devices.cpus), anchor, node_name, "", slices);
  AppendSlices(std::move(devices.budgets), anchor, node_name, "budget-", slices);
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
