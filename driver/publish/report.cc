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

absl::StatusOr<std::unique_ptr<HttpServer>> ServeReport(const std::filesystem::path& socket,
                                                        std::function<Report()> describe) {
  const auto page = [describe = std::move(describe)] { return Page{.text = Dump(describe())}; };
  return HttpServer::OnSocket(socket, {{"/report", page}});
}

absl::StatusOr<Report> FetchReport(const std::filesystem::path& socket) {
  ASSIGN_OR_RETURN(const std::string text, FetchPage(socket, "/report"));
  try {
    return Json::parse(text).get<Report>();
  } catch (const Json::exception& error) {
    return absl::UnavailableError(absl::StrFormat(
        "cannot read the daemon's report (%s); use the dra-cpu in the daemon's own pod",
        error.what()));
  }
}

}  // namespace dra_cpu::publish
