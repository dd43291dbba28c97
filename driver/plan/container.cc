#include "driver/plan/container.h"

#include <algorithm>

#include <charconv>
#include "driver/base/names.h"

namespace dra_cpu::plan {

void Container::ReadVariable(std::string_view variable) {
  const size_t equals = variable.find('=');
  if (equals == std::string_view::npos) return;
  const std::string_view key = variable.substr(0, equals);
  if (key.starts_with(kTokenVariablePrefix)) {
    tokens.emplace_back(variable.substr(equals + 1));
  } else if (key.starts_with(kClaimVariablePrefix)) {
    named_claim_uids.emplace_back(key.substr(sizeof kClaimVariablePrefix - 1));
  }
}

void Container::ReadAnnotation(std::string_view key, std::string_view value) {
  mode_noted |= key == kCpusAnnotation;
  limit_noted |= key == kLimitAnnotation;
  if (key == kCpusAnnotation) mode.mixed = value == "mixed";
  if (key == kAutomaticAnnotation) mode.automatic = true;
  if (key == kMemoryAnnotation) mode.narrowed_memory = true;
  if (key == kAssignedAnnotation) mode.own_cpus.emplace();
  const auto read_millis = [&](int64_t& millis) {
    std::from_chars(value.data(), value.data() + value.size(), millis);
  };
  if (key == kLimitAnnotation && limit_millis == 0) read_millis(limit_millis);
  if (key == kPodLimitAnnotation) read_millis(pod_limit_millis);
}

void Container::ReadMount(std::string_view destination, std::string_view source) {
  if (destination == kLiveMountPoint) live_folder = source;
}

// Only the name tells before the container starts. One that tells nothing is found by its cgroup.
void Container::ReadRuntime(std::string_view handler_or_type) {
  for (const std::string_view known : {"kata", "runsc", "gvisor"}) {
    sandboxed |= handler_or_type.find(known) != std::string_view::npos;
  }
}

// The kubelet rounds down, and gives 2 shares for no request.
int64_t MillisOfShares(uint64_t shares) {
  const auto bounded = static_cast<int64_t>(std::min<uint64_t>(shares, 1 << 30));
  return bounded <= 2 ? 0 : (bounded * 1000 + 1023) / 1024;
}

int64_t MillisOfQuota(int64_t quota, uint64_t period) {
  constexpr uint64_t kDefaultPeriod = 100'000;
  const uint64_t bounded = std::clamp<int64_t>(quota, 0, int64_t{1} << 50);
  return static_cast<int64_t>(bounded * 1000 / (period > 0 ? period : kDefaultPeriod));
}

int64_t QuotaOfMillis(int64_t millis, int64_t period) {
  constexpr int64_t kLeastQuota = 1000;
  constexpr int64_t kLongestPeriod = 1'000'000;
  if (millis <= 0 || period <= 0) return 0;
  return std::max(std::min(millis, int64_t{1} << 40) * std::min(period, kLongestPeriod) / 1000,
                  kLeastQuota);
}

Resources Overlay(Resources resources, const Resources& changes) {
  if (!changes.cpus.empty()) resources.cpus = changes.cpus;
  if (!changes.mems.empty()) resources.mems = changes.mems;
  resources.unlimited = changes.unlimited || (resources.unlimited && changes.quota_micros == 0);
  return resources;
}

}  // namespace dra_cpu::plan
