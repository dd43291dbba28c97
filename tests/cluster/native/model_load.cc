#include "tests/cluster/native/model_load.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "driver/base/names.h"

namespace dra_cpu::e2e {
namespace {

// A pod can also be unschedulable for a moment because the scheduler has yet to see its claim.
bool FitsNowhere(const Json& pod) {
  return std::ranges::any_of(At(pod, "status", "conditions"), [](const Json& condition) {
    return absl::StrContains(TextAt(condition, "message"), "cannot allocate all claims");
  });
}

}  // namespace

std::vector<Arrival> ModelLoad::Arrive(std::vector<Claim> claims) {
  std::vector<Pod> pods;
  Json objects = Json::array();
  for (Claim& claim : claims) {
    claim.name = absl::StrCat("load", arrivals_++);
    objects.push_back(ToJson(claim));
    pods.push_back(ModelPod(claim.name));
  }
  Json list = ToJson(pods);
  list["items"].insert(list["items"].begin(), objects.begin(), objects.end());
  space_.TryKubectl({"create", "--validate=false", "--filename=-"}, Dump(list)).Checked();

  const std::map<std::string, Json> judged = AwaitVerdicts();
  std::vector<Arrival> arrivals;
  for (const Claim& claim : claims) {
    Arrival& arrival = arrivals.emplace_back(Arrival{.name = claim.name});
    const Json& object = judged.at(claim.name);
    for (const auto& [device, cpus] : Consumed(object)) {
      if (device.starts_with("cpudev")) arrival.device = device;
    }
    if (arrival.device.empty()) {
      // Or it could be scheduled later, and take room that nobody prepares.
      space_.Kubectl({"delete", "pod", claim.name});
      space_.Kubectl({"delete", "resourceclaim", claim.name});
    } else if (const absl::StatusOr<CpuSet> cpus = node_.Prepare(object); cpus.ok()) {
      arrival.cpus = *cpus;
      prepared_.push_back(object);
    } else {
      arrival.refusal = cpus.status().ToString();
    }
  }
  return arrivals;
}

std::map<std::string, Json> ModelLoad::AwaitVerdicts() const {
  std::map<std::string, Json> claims;
  Await("the scheduler's verdicts", [&] {
    const Json objects = space_.Get({"pods,resourceclaims"});
    bool judged = true;
    for (const Json& object : At(objects, "items")) {
      if (TextAt(object, "kind") == "ResourceClaim") {
        claims[TextAt(object, "metadata", "name")] = object;
      } else if (TextAt(object, "spec", "nodeName").empty() && !FitsNowhere(object)) {
        judged = false;
      }
    }
    return judged;
  });
  return claims;
}

void ModelLoad::End(const std::string& name) {
  node_.Unprepare(space_.Get({"resourceclaim", name}));
  space_.Kubectl({"delete", "pod/" + name, "resourceclaim/" + name});
}

void ModelLoad::Clear() {
  for (const Json& claim : prepared_) node_.Unprepare(claim);
  prepared_.clear();
  const std::string within = "/namespaces/" + space_.name();
  space_.Kubectl({"delete", "--raw", kResourceApi + within + "/resourceclaims"});
  space_.Kubectl({"delete", "--raw", "/api/v1" + within + "/pods"});
  Await("the claims to go",
        [&] { return space_.Kubectl({"get", "resourceclaims", "--output=name"}).empty(); });
}

int ModelLoad::Moves() const {
  constexpr std::string_view kLine = "\ndra_cpu_moves_total ";
  const std::string metrics = node_.Fetch("/metrics");
  const size_t start = metrics.find(kLine);
  if (start == std::string::npos) throw std::runtime_error("no count of moves in:\n" + metrics);
  return std::stoi(metrics.substr(start + kLine.size()));
}

Words ModelLoad::Published(const std::string& level) const {
  Words names;
  for (const Json& slice : node_.Slices()) {
    for (const Json& device : At(slice, "spec", "devices")) {
      if (TextAt(device, "attributes", "dra.cpu/level", "string") != level) continue;
      names.push_back(TextAt(device, "name"));
    }
  }
  return names;
}

std::vector<Claim> RandomClaims(std::mt19937& random, int cpus, int largest, int percent_fixed) {
  constexpr std::array kClasses = {kNumaClass, kSocketClass, kMachineClass};
  std::vector<Claim> claims;
  while (cpus > 0) {
    Request request{.device_class = kClasses[random() % kClasses.size()],
                    .cpus = std::min(cpus, 1 + static_cast<int>(random() % largest))};
    if (static_cast<int>(random() % 100) < percent_fixed)
      request.parameters = R"({"movable": false})";
    claims.push_back({.requests = {request}});
    cpus -= request.cpus;
  }
  return claims;
}

}  // namespace dra_cpu::e2e
