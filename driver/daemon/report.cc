#include "driver/daemon/report.h"

#include "driver/base/json.h"
#include "driver/base/status.h"
#include "driver/daemon/report_server.h"

// The report is private to one binary, so its form on the wire is simply that of the structs.
// NOLINTBEGIN(readability-identifier-naming): the macros name their own parameters.
template <>
struct nlohmann::adl_serializer<dra_cpu::CpuSet> {
  static void to_json(json& to, const dra_cpu::CpuSet& cpus) { to = cpus.ToString(); }
  static void from_json(const json& from, dra_cpu::CpuSet& cpus) {
    cpus = dra_cpu::CpuSet::Parse(from.get<std::string>()).value_or(dra_cpu::CpuSet());
  }
};

namespace dra_cpu::state {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ObjectRef, name_space, name, uid)
}

namespace dra_cpu::pinning {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Violation, pod, claim_uids, reason, message)
}

namespace dra_cpu::enforce {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ContainerReport, id, pod, name, running, claim_uids, mixed,
                                   wanted, actual, fault)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, connected, runtime, blind, pool, pool_request_millis,
                                   containers, violations, hung_update)
}  // namespace dra_cpu::enforce

namespace dra_cpu::daemon {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Condition, name, problem)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, version, node_name, pinning, reserved, floor, conditions,
                                   pods_problem, cri_problem, inherited_affinity, warnings, runtime)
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

}  // namespace dra_cpu::daemon
