#include "driver/publish/report.h"

#include "driver/base/json.h"
#include "driver/base/status.h"

// The report is private to one binary, so its form on the wire is simply that of the structs.
// NOLINTBEGIN(readability-identifier-naming): the macros name their own parameters.
template <>
struct nlohmann::adl_serializer<dra_cpu::CpuSet> {
  static void to_json(json& to, const dra_cpu::CpuSet& cpus) { to = cpus.ToString(); }
  static void from_json(const json& from, dra_cpu::CpuSet& cpus) {
    cpus = dra_cpu::CpuSet::Parse(from.get<std::string>()).value_or(dra_cpu::CpuSet());
  }
};

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& value) {
    to = value ? json(*value) : json();
  }
  static void from_json(const json& from, std::optional<T>& value) {
    value = from.is_null() ? std::nullopt : std::optional(from.get<T>());
  }
};

namespace dra_cpu::usage {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClaimUsage, elapsed, used, foreign, idle, wait,
                                   remote_memory_bytes)
}  // namespace dra_cpu::usage

namespace dra_cpu::model {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ObjectRef, name_space, name, uid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, reason, severity, pod, claims, cause, fix)
}  // namespace dra_cpu::model

namespace dra_cpu::status {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ContainerStatus, id, pod, name, running, claim_uids, mixed,
                                   wanted, actual, fault)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Conditions, kubelet, slices, runtime, state, cri, hung_update,
                                   pods)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeStatus, runtime, containers_unknown, pool,
                                   pool_request_millis, containers, conditions, findings)
}  // namespace dra_cpu::status

namespace dra_cpu::publish {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, version, node_name, pinning, reserved, floor, status)
// NOLINTEND(readability-identifier-naming)

namespace {

template <typename T>
std::function<Page()> JsonPage(std::function<T()> make) {
  return [make = std::move(make)] { return Page{.text = Dump(make())}; };
}

template <typename T>
absl::StatusOr<T> FetchJson(const std::filesystem::path& socket, const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, FetchPage(socket, path));
  try {
    return Json::parse(text).get<T>();
  } catch (const Json::exception& error) {
    return absl::UnavailableError(absl::StrFormat(
        "cannot read the daemon's report (%s); use the dra-cpu in the daemon's own pod",
        error.what()));
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> ServeReport(const std::filesystem::path& socket,
                                                        std::function<Report()> describe,
                                                        std::function<usage::Usages()> measure) {
  return HttpServer::OnSocket(socket, {{"/report", JsonPage(std::move(describe))},
                                       {"/usage", JsonPage(std::move(measure))}});
}

absl::StatusOr<Report> FetchReport(const std::filesystem::path& socket) {
  return FetchJson<Report>(socket, "/report");
}

absl::StatusOr<usage::Usages> FetchUsage(const std::filesystem::path& socket) {
  return FetchJson<usage::Usages>(socket, "/usage");
}

}  // namespace dra_cpu::publish
