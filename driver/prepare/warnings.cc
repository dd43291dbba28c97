#include "driver/prepare/warnings.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "driver/api/claim_object.h"
#include "driver/base/names.h"
#include "driver/prepare/parameters.h"

namespace dra_cpu::prepare {
namespace {

const Json& ItemNamed(const Json& list, std::string_view name) {
  static const Json none;
  const auto item = std::find_if(list.begin(), list.end(),
                                 [&](const Json& one) { return TextAt(one, "name") == name; });
  return item == list.end() ? none : *item;
}

// The part of the spec that names the class and capacity of "request" or "request/subrequest".
const Json& SpecOfRequest(const Json& claim, std::string_view request) {
  const size_t slash = request.find('/');
  const Json& parent =
      ItemNamed(At(claim, "spec", "devices", "requests"), request.substr(0, slash));
  if (slash == std::string_view::npos) return At(parent, "exactly");
  return ItemNamed(At(parent, "firstAvailable"), request.substr(slash + 1));
}

// Only class dra.cpu meant something else before: dra-driver-cpu grants the whole device.
void FindMissingCapacity(const Json& claim, model::Findings& findings) {
  for (const Json& result : api::ResultsOf(claim)) {
    const std::string request = TextAt(result, "request");
    const Json& spec = SpecOfRequest(claim, request);
    if (api::TakesCpus(result) && TextAt(spec, "deviceClassName") == kDriverName &&
        At(spec, "capacity", "requests").empty()) {
      return findings.push_back(
          {.reason = model::Reason::kCapacityNotSet,
           .cause =
               absl::StrFormat("request %.127s names no capacity, so it gets the smallest amount, "
                               "one CPU or core, where dra-driver-cpu gives the whole device",
                               request),
           .fix = absl::StrFormat("set %s under capacity.requests", kCpuCapacity)});
    }
  }
}

// A claim may carry parameters for drivers that it was allocated nothing from, so being unused is
// not enough: the name or the content must look like ours.
bool IsMisaddressed(const Json& entry, const Json& results) {
  const std::string driver = absl::AsciiStrToLower(TextAt(entry, "opaque", "driver"));
  const bool looks_ours = At(entry, "opaque", "parameters").contains("cpuConfig") ||
                          (absl::StrContains(driver, "dra") && absl::StrContains(driver, "cpu"));
  return looks_ours && std::ranges::none_of(results, [&](const Json& result) {
           return At(result, "driver") == At(entry, "opaque", "driver");
         });
}

// Whether an entry of the claim's is for this driver, but all its requests are other drivers'. A
// subrequest does not count, since the entry may be for an alternative that was not chosen.
bool MissesCpuRequests(const Json& entry, const Json& results) {
  if (TextAt(entry, "opaque", "driver") != kDriverName || TextAt(entry, "source") == "FromClass") {
    return false;
  }
  bool applies = false;
  for (const Json& result : results) {
    const std::string request = TextAt(result, "request");
    if (!AppliesTo(entry, request)) continue;
    if (TextAt(result, "driver") == kDriverName || absl::StrContains(request, "/")) return false;
    applies = true;
  }
  return applies;
}

void FindIgnoredParameters(const Json& claim, model::Findings& findings) {
  for (const Json& entry : At(claim, "status", "allocation", "devices", "config")) {
    if (IsMisaddressed(entry, api::ResultsOf(claim))) {
      return findings.push_back(
          {.reason = model::Reason::kParametersIgnored,
           .cause =
               absl::StrFormat("the %s parameters for driver \"%.63s\" are ignored, since no "
                               "device is from that driver",
                               TextAt(entry, "source") == "FromClass" ? "DeviceClass's" : "claim's",
                               TextAt(entry, "opaque", "driver")),
           .fix =
               absl::StrFormat("if they are for its CPUs, set opaque.driver to %s", kDriverName)});
    }
    if (MissesCpuRequests(entry, api::ResultsOf(claim))) {
      return findings.push_back(
          {.reason = model::Reason::kParametersIgnored,
           .cause = absl::StrFormat(
               "the parameters for driver %s are ignored, since requests %.200s take no CPUs",
               kDriverName, Dump(At(entry, "requests"))),
           .fix = "name a CPU request in the entry's `requests`"});
    }
  }
}

}  // namespace

model::Findings WarningsAbout(const Json& claim) {
  model::Findings findings;
  FindMissingCapacity(claim, findings);
  FindIgnoredParameters(claim, findings);
  for (model::Finding& finding : findings) {
    finding.severity = model::Severity::kAdvice;
    finding.cause =
        absl::StrFormat("claim %s: %s", TextAt(claim, "metadata", "name"), finding.cause);
  }
  return findings;
}

}  // namespace dra_cpu::prepare
