#include "cdi/spec.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace dra_cpu::cdi {
namespace {

using nlohmann::json;

// The oldest version that has annotations. Every containerd with NRI reads it.
constexpr char kVersion[] = "0.6.0";

bool IsDeviceName(std::string_view name) {
  return !name.empty() && absl::ascii_isalnum(name.front()) && absl::ascii_isalnum(name.back()) &&
         std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.' || c == ':';
         });
}

json EncodeEdits(const Device& device) {
  json edits;
  for (const auto& [key, value] : device.env) {
    edits["env"].push_back(absl::StrFormat("%s=%s", key, value));
  }
  for (const Mount& mount : device.mounts) {
    json& entry = edits["mounts"].emplace_back();
    entry["hostPath"] = mount.host_path;
    entry["containerPath"] = mount.container_path;
    entry["options"] = {"ro", "nosuid", "nodev", "bind"};
  }
  return edits;
}

// The member `key`, or a null that iterates as empty. Unlike json::value() it copies nothing, so it
// cannot recurse into hostile nesting.
const json& Optional(const json& object, const char* key) {
  static const json none;
  return object.contains(key) ? object[key] : none;
}

Device DecodeDevice(const json& entry) {
  Device device{.name = entry.at("name")};
  const json& edits = entry.at("containerEdits");
  for (const json& variable : Optional(edits, "env")) {
    const auto text = variable.get<std::string>();
    const size_t equals = text.find('=');
    if (equals != std::string::npos) device.env[text.substr(0, equals)] = text.substr(equals + 1);
  }
  for (const json& mount : Optional(edits, "mounts")) {
    device.mounts.push_back({mount.at("hostPath"), mount.at("containerPath")});
  }
  return device;
}

}  // namespace

absl::StatusOr<std::string> Encode(const Spec& spec) {
  if (spec.devices.empty()) return absl::InvalidArgumentError("a CDI spec needs a device");
  json document;
  document["cdiVersion"] = kVersion;
  document["kind"] = spec.kind;
  if (!spec.annotations.empty()) document["annotations"] = spec.annotations;
  std::set<std::string_view> names;
  for (const Device& device : spec.devices) {
    if (!IsDeviceName(device.name) || !names.insert(device.name).second ||
        (device.env.empty() && device.mounts.empty())) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "CDI device \"%s\" needs a valid, unique name and at least one edit", device.name));
    }
    json& entry = document["devices"].emplace_back();
    entry["name"] = device.name;
    entry["containerEdits"] = EncodeEdits(device);
  }
  return document.dump(1, ' ', /*ensure_ascii=*/false, json::error_handler_t::replace) + '\n';
}

absl::StatusOr<Spec> Decode(std::string_view text) {
  try {
    const json document = json::parse(text);
    Spec spec{.kind = document.at("kind")};
    for (const auto& [key, value] : Optional(document, "annotations").items()) {
      spec.annotations[key] = value;
    }
    for (const json& entry : Optional(document, "devices")) {
      spec.devices.push_back(DecodeDevice(entry));
    }
    return spec;
  } catch (const json::exception& error) {
    return absl::InvalidArgumentError(absl::StrFormat("not a CDI spec: %.200s", error.what()));
  }
}

std::string DeviceId(std::string_view kind, std::string_view name) {
  return absl::StrFormat("%s=%s", kind, name);
}

std::string FileName(std::string_view kind, std::string_view id) {
  std::string name = absl::StrFormat("%s_%s.json", kind, id);
  std::ranges::replace(name, '/', '-');
  return name;
}

}  // namespace dra_cpu::cdi
