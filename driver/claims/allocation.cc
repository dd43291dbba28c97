#include "driver/claims/allocation.h"

#include <algorithm>

#include "driver/api/client.h"
#include "driver/base/names.h"
#include "driver/base/quantity.h"
#include "driver/base/status.h"
#include "driver/claims/parameters.h"
#include "driver/claims/warnings.h"
#include "driver/state/device_name.h"
#include "driver/state/qualified_name.h"

namespace dra_cpu::claims {
namespace {

constexpr int64_t kMaxCpusPerResult = 1 << 20;

// It sets cpuset.mems through NRI, which fails a container if two plugins set one field.
constexpr char kMemoryDriver[] = "dra.memory";

absl::StatusOr<int> CpuCount(const Json& result) {
  const Json& consumed = state::QualifiedMember(At(result, "consumedCapacity"), kCpuCapacity);
  if (consumed.is_null()) {
    return Invalid(
        "the allocation has no consumedCapacity for %s; turn on the DRAConsumableCapacity feature "
        "gate in the API server, the scheduler and the kubelet",
        kCpuCapacity);
  }
  ASSIGN_OR_RETURN(const int64_t milli, Within(kCpuCapacity, MilliOf(consumed)));
  if (milli <= 0 || milli % 1000 != 0 || milli / 1000 > kMaxCpusPerResult) {
    return Invalid(
        "cannot grant %.40s of %s; ask for a whole number of CPUs, from 1 to a device's "
        "capacity",
        Dump(consumed), kCpuCapacity);
  }
  return static_cast<int>(milli / 1000);
}

absl::Status CheckNamedOnce(const CpuSet& cpuset, const state::Allocation& allocation) {
  for (size_t i = 0; i < allocation.requests.size(); ++i) {
    const std::optional<CpuSet>& other = allocation.requests[i].exact;
    if (other && other->Intersects(cpuset)) {
      return Invalid(
          "its cpuset shares CPUs %s with a device of request %s; give each request one "
          "device, and a config entry of its own with `requests`",
          (*other & cpuset).ToString(), allocation.claim.grants[i].request);
    }
  }
  return absl::OkStatus();
}

// `request` is "request" or "request/subrequest".
bool IsOfDefaultClass(const Json& claim, const std::string& request) {
  for (const Json& asked : At(claim, "spec", "devices", "requests")) {
    const std::string name = TextAt(asked, "name");
    if (name == request) return TextAt(asked, "exactly", "deviceClassName") == kDriverName;
    for (const Json& way : At(asked, "firstAvailable")) {
      if (name + "/" + TextAt(way, "name") == request) {
        return TextAt(way, "deviceClassName") == kDriverName;
      }
    }
  }
  return false;
}

absl::Status AddResult(const Json& claim, const Json& result, const Json& configs,
                       std::string_view node_name, ParsedClaim& parsed) {
  const std::string pool = TextAt(result, "pool");
  if (pool != node_name) {
    return Invalid(
        "it was allocated in pool \"%.253s\", but this is node \"%s\"; check the "
        "driver's --node-name",
        pool, node_name);
  }
  const std::string device = TextAt(result, "device");
  const std::optional<allocator::GroupId> group = state::ParseDeviceName(device);
  if (!group) {
    return Invalid(
        "unknown device \"%.63s\"; this driver has cpudevmachine, cpudevsocketNNN and "
        "cpudevnumaNNN, as `dra-cpu slices` shows",
        device);
  }
  const std::string request = TextAt(result, "request");
  ASSIGN_OR_RETURN(const int cpu_count, CpuCount(result));
  ASSIGN_OR_RETURN(Parameters parameters, ParametersFor(configs, request));
  const state::Memory memory = state::Memory::Read(At(result, "consumedCapacity"));
  if (!memory.empty() && group->level != allocator::Level::kNuma) {
    return Invalid(
        "it asks for %s, which only a NUMA node can give; use class numa.dra.cpu, with a request "
        "for each node",
        memory.ToString());
  }
  parameters.local_memory |= !memory.empty();

  state::Allocation& allocation = parsed.allocation;
  if (parameters.cpuset) {
    RETURN_IF_ERROR(CheckNamedOnce(*parameters.cpuset, allocation));
  } else if (parameters.align) {
    parsed.to_align.push_back(allocation.requests.size());
  }
  // Users of class dra.cpu, such as KubeVirt, pin threads once and cannot say `movable: false`.
  const bool fixed_by_class =
      group->level != allocator::Level::kNuma && IsOfDefaultClass(claim, request);
  allocation.requests.push_back(
      {.group = *group,
       .cpu_count = cpu_count,
       .movable = !parameters.fixed() && !fixed_by_class,
       .cores = parameters.whole_cores() ? allocator::Cores::kWhole : allocator::Cores::kAny,
       .spread = parameters.spread,
       .isolation = parameters.isolated,
       .exact = parameters.cpuset,
       .cache = parameters.cache,
       .core_type = parameters.core_type});
  allocation.claim.grants.push_back({.request = request,
                                     .pool = pool,
                                     .share_id = TextAt(result, "shareID"),
                                     .sharing = parameters.shared,
                                     .local_memory = parameters.local_memory,
                                     .one_thread = parameters.one_thread,
                                     .memory = memory,
                                     .tuning = parameters.tuning});
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ParsedClaim> ParseClaim(const Json& claim, std::string_view node_name) {
  if (!At(claim, "status", "allocation").is_object()) return Invalid("it is not allocated");
  const Json& configs = At(claim, "status", "allocation", "devices", "config");
  RETURN_IF_ERROR(CheckParameterSize(configs));
  ParsedClaim parsed{.allocation = {.claim = Identify(claim)}, .warnings = WarningsAbout(claim)};
  parsed.reserved_for_group =
      parsed.allocation.claim.pods.size() < At(claim, "status", "reservedFor").size();
  bool has_budget = false;
  for (const Json& result : ResultsOf(claim)) {
    if (TakesCpus(result)) {
      RETURN_IF_ERROR(Within(absl::StrFormat("request %.127s", TextAt(result, "request")),
                             AddResult(claim, result, configs, node_name, parsed)));
    } else if (TextAt(result, "driver") != kDriverName) {
      parsed.foreign_devices.push_back(
          {TextAt(result, "driver"), TextAt(result, "pool"), TextAt(result, "device")});
    } else {
      has_budget |= !IsTrueAt(result, "adminAccess");
    }
  }
  if (std::ranges::count(parsed.foreign_devices, kMemoryDriver, &ForeignDevice::driver) > 0) {
    for (state::Grant& grant : parsed.allocation.claim.grants) grant.local_memory = false;
  }
  if (has_budget && parsed.allocation.requests.empty()) {
    return Invalid(
        "it holds only budget devices, which stand for no CPUs; use the class "
        "numa.dra.cpu, socket.dra.cpu or machine.dra.cpu");
  }
  return parsed;
}

state::Claim Identify(const Json& claim) {
  const Json& metadata = At(claim, "metadata");
  state::Claim identified{
      .ref = {TextAt(metadata, "namespace"), TextAt(metadata, "name"), TextAt(metadata, "uid")},
      .pod_claim_name = TextAt(metadata, "annotations", "resource.kubernetes.io/pod-claim-name")};
  for (const Json& user : At(claim, "status", "reservedFor")) {
    if (TextAt(user, "resource") != "pods") continue;
    identified.pods.push_back(
        {identified.ref.name_space, TextAt(user, "name"), TextAt(user, "uid")});
  }
  return identified;
}

const Json& ResultsOf(const Json& claim) {
  return At(claim, "status", "allocation", "devices", "results");
}

bool TakesCpus(const Json& result) {
  return TextAt(result, "driver") == kDriverName && !IsTrueAt(result, "adminAccess") &&
         !state::IsBudgetDevice(TextAt(result, "device"));
}

bool TakesCpusOn(const Json& claim, std::string_view node_name) {
  return std::ranges::any_of(ResultsOf(claim), [&](const Json& result) {
    return TakesCpus(result) && TextAt(result, "pool") == node_name;
  });
}

std::string PathOf(const state::ObjectRef& claim) {
  return absl::StrFormat("%s/namespaces/%s/resourceclaims/%s", kResourceApi,
                         api::Escape(claim.name_space), api::Escape(claim.name));
}

}  // namespace dra_cpu::claims
