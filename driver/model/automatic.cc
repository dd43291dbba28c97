#include "driver/model/automatic.h"

#include <algorithm>

#include "absl/strings/str_format.h"

namespace dra_cpu::model {
namespace {

constexpr char kOptIn[] = "annotate it with dra.cpu/exclusive: \"true\"";

// FNV-1a. A UID has no room for the name itself, and must be the same in every release.
uint32_t HashOf(std::string_view name) {
  uint32_t hash = 2166136261;
  for (const char c : name) hash = (hash ^ static_cast<uint8_t>(c)) * 16777619;
  return hash;
}

Finding NotGuaranteed(const Pod& pod) {
  if (!pod.exclusive.empty()) {
    return {.cause = absl::StrFormat("dra.cpu/exclusive is \"%.20s\", which means nothing",
                                     pod.exclusive),
            .fix = R"(write "true" or "false")"};
  }
  const auto unequal = std::ranges::find_if(pod.containers, [](const auto& one) {
    return one.second.limit_millis == 0 || one.second.limit_millis != one.second.request_millis;
  });
  return {
      .cause = "it is not Guaranteed, since " +
               (unequal == pod.containers.end()
                    ? "a container lacks a memory limit that equals its request"
                    : "container " + unequal->first + " lacks a CPU limit that equals its request"),
      .fix = absl::StrFormat("give every container such limits, or %s", kOptIn)};
}

}  // namespace

Claim AutoClaimOf(const ObjectRef& pod, const std::string& container) {
  return {.ref = {pod.name_space, absl::StrFormat("%.180s.%s", pod.name, container),
                  absl::StrFormat("%s-%08x", pod.uid, HashOf(container))},
          .pods = {pod},
          .container = container};
}

bool IsAutoClaimOf(const ObjectRef& pod, std::string_view claim_uid) {
  return claim_uid.starts_with(pod.uid + "-");
}

std::optional<Finding> WhyNotAutomatic(const Pod& pod) {
  if (pod.exclusive == "true") return std::nullopt;
  if (pod.exclusive == "false") {
    return Finding{
        .cause = "its annotation dra.cpu/exclusive: \"false\" opts it out of automatic claims",
        .fix = "to pin it, remove that"};
  }
  if (pod.has_own_resources) {
    return Finding{
        .cause = "it has pod-level resources, which the static policy does not pin either",
        .fix = kOptIn};
  }
  if (!pod.guaranteed) return NotGuaranteed(pod);
  return std::nullopt;
}

Sizes AutoClaimSizes(const Pod& pod, const Sizes& wanted) {
  Sizes sizes;
  std::pair<int, std::string> most_lacking;
  for (const auto& [name, cpus] : wanted) {
    const PodContainer& container = pod.containers.at(name);
    if (!container.runs_first) {
      if (cpus > 0) sizes[name] = cpus;
      continue;
    }
    int lacking = cpus;
    for (const auto& [other_name, other_cpus] : wanted) {
      const PodContainer& other = pod.containers.at(other_name);
      if (!other.runs_first && BorrowsFrom(container, other)) lacking -= other_cpus;
    }
    if (lacking > most_lacking.first) most_lacking = {lacking, name};
  }
  if (most_lacking.first > 0) sizes[most_lacking.second] = most_lacking.first;
  return sizes;
}

}  // namespace dra_cpu::model
