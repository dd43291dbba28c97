#include "driver/api/claim_object.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "driver/api/client.h"
#include "driver/base/names.h"
#include "driver/model/device_name.h"

namespace dra_cpu::api {

model::Claim Identify(const Json& claim) {
  const Json& metadata = At(claim, "metadata");
  model::Claim identified{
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
         !model::IsBudgetDevice(TextAt(result, "device"));
}

bool TakesCpusOn(const Json& claim, std::string_view node_name) {
  return std::ranges::any_of(ResultsOf(claim), [&](const Json& result) {
    return TakesCpus(result) && TextAt(result, "pool") == node_name;
  });
}

std::string PathOf(const model::ObjectRef& claim) {
  return absl::StrFormat("%s/namespaces/%s/resourceclaims/%s", kResourceApi,
                         Escape(claim.name_space), Escape(claim.name));
}

}  // namespace dra_cpu::api
