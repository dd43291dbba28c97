#include "driver/prepare/allocation.h"

#include <algorithm>

#include "driver/api/client.h"
#include "driver/base/names.h"
#include "driver/base/quantity.h"
#include "driver/base/status.h"
#include "driver/model/device_name.h"
#include "driver/model/qualified_name.h"
#include "driver/prepare/parameters.h"
#include "driver/prepare/warnings.h"

namespace dra_cpu::prepare {
namespace {

constexpr int64_t kMaxCpusPerResult = 1 << 20;

// It sets cpuset.mems through NRI, which fails a container if two plugins set one field.
constexpr char kMemoryDriver[] = "dra.memory";

absl::StatusOr<int> CpuCount(const Json& result) {
  const Json& consumed = model::QualifiedMember(At(result, "consumedCapacity"), kCpuCapacity);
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

absl::Status CheckNamedOnce(const CpuSet& cpuset, const ledger::Allocation& allocation) {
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
  const std::optional<allocator::GroupId> group = model::ParseDeviceName(device);
  if (!group) {
    return Invalid(
        "unknown device \"%.63s\"; this driver has cpudevmachine, cpudevsocketNNN and "
        "cpudevnumaNNN, as `dra-cpu slices` shows",
        device);
  }
  const std::string request = TextAt(result, "request");
  ASSIGN_OR_RETURN(const int cpu_count, CpuCount(result));
  ASSIGN_OR_RETURN(model::ClaimOptions options, ParametersFor(configs, request));
  const model::Memory memory = model::Memory::Read(At(result, "consumedCapacity"));
  if (!memory.empty() && group->level != allocator::Level::kNuma) {
    return Invalid(
        "it asks for %s, which only a NUMA node can give; use class numa.dra.cpu, with a request "
        "for each node",
        memory.ToString());
  }
  options.local_memory |= !memory.empty();

  ledger::Allocation& allocation = parsed.allocation;
  if (options.cpuset) {
    RETURN_IF_ERROR(CheckNamedOnce(*options.cpuset, allocation));
  } else if (options.align) {
    parsed.to_align.push_back(allocation.requests.size());
  }
  // Users of class dra.cpu, such as KubeVirt, pin threads once and cannot say `movable: false`.
  options.movable &= group->level == allocator::Level::kNuma || !IsOfDefaultClass(claim, request);
  AddGrant(
      {.request = request, .pool = pool, .share_id = TextAt(result, "shareID"), .memory = memory},
      *group, cpu_count, options, allocation);
  return absl::OkStatus();
}

}  // namespace

void AddGrant(model::Grant grant, const allocator::GroupId& group, int cpu_count,
              const model::ClaimOptions& options, ledger::Allocation& allocation) {
  allocator::Request wanted{.group = group,
                            .cpu_count = cpu_count,
                            .movable = options.movable && FixedBy(options).empty(),
                            .exact = options.cpuset};
  CopyPlacement(options, wanted);
  if (options.one_thread || options.tuning.quiet) wanted.cores = allocator::Cores::kWhole;
  allocation.requests.push_back(std::move(wanted));
  grant.options = KeptByGrant(options);
  allocation.claim.grants.push_back(std::move(grant));
}

std::vector<ForeignDevice> ForeignDevicesOf(const Json& claim) {
  std::vector<ForeignDevice> devices;
  for (const Json& result : api::ResultsOf(claim)) {
    if (TextAt(result, "driver") == kDriverName) continue;
    devices.push_back({TextAt(result, "driver"), TextAt(result, "pool"), TextAt(result, "device")});
  }
  return devices;
}

absl::StatusOr<ParsedClaim> ParseClaim(const Json& claim, std::string_view node_name) {
  if (!At(claim, "status", "allocation").is_object()) return Invalid("it is not allocated");
  const Json& configs = At(claim, "status", "allocation", "devices", "config");
  RETURN_IF_ERROR(CheckParameterSize(configs));
  ParsedClaim parsed{.allocation = {.claim = api::Identify(claim)},
                     .foreign_devices = ForeignDevicesOf(claim),
                     .warnings = WarningsAbout(claim)};
  parsed.reserved_for_group =
      parsed.allocation.claim.pods.size() < At(claim, "status", "reservedFor").size();
  bool has_budget = false;
  for (const Json& result : api::ResultsOf(claim)) {
    if (api::TakesCpus(result)) {
      RETURN_IF_ERROR(Within(absl::StrFormat("request %.127s", TextAt(result, "request")),
                             AddResult(claim, result, configs, node_name, parsed)));
    } else if (TextAt(result, "driver") == kDriverName) {
      has_budget |= !IsTrueAt(result, "adminAccess");
    }
  }
  if (std::ranges::count(parsed.foreign_devices, kMemoryDriver, &ForeignDevice::driver) > 0) {
    for (model::Grant& grant : parsed.allocation.claim.grants) grant.options.local_memory = false;
  }
  if (has_budget && parsed.allocation.requests.empty()) {
    return Invalid(
        "it holds only budget devices, which stand for no CPUs; use the class "
        "numa.dra.cpu, socket.dra.cpu or machine.dra.cpu");
  }
  return parsed;
}

}  // namespace dra_cpu::prepare
