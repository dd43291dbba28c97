#include "driver/cluster/listing.h"

#include "driver/api/collection.h"
#include "driver/base/names.h"
#include "driver/base/status.h"

namespace dra_cpu::cluster {

Json Only(const Json& object, std::initializer_list<const char*> keys) {
  Json part = Json::object();
  for (const char* key : keys) {
    if (const Json& value = At(object, key); !value.is_null()) part[key] = value;
  }
  return part;
}

absl::StatusOr<std::vector<Json>> ListTrimmed(api::Reader& client, const std::string& path,
                                              const Trim& trim) {
  std::vector<Json> kept;
  std::set<std::string> seen;  // A listing that expires on the way begins again.
  const auto take = [&](const Json& object) {
    Json trimmed = trim(object);
    const std::string uid = TextAt(object, "metadata", "uid");
    if (!trimmed.is_null() && (uid.empty() || seen.insert(uid).second))
      kept.push_back(std::move(trimmed));
    return false;
  };
  RETURN_IF_ERROR(api::List(client, path, take).status());
  return kept;
}

absl::StatusOr<std::vector<Json>> ListResource(api::Reader& client, const std::string& path,
                                               const Trim& trim) {
  auto objects = ListTrimmed(client, absl::StrFormat("%s/%s", kResourceApi, path), trim);
  if (absl::IsNotFound(objects.status())) {
    return absl::NotFoundError(
        "the cluster does not serve resource.k8s.io/v1; use Kubernetes 1.34 or newer");
  }
  return Within("cannot list " + path.substr(0, path.find('?')), std::move(objects));
}

absl::StatusOr<std::set<std::string>> ListNames(api::Reader& client, const std::string& path) {
  std::set<std::string> names;
  const auto take = [&](const Json& object) {
    names.insert(TextAt(object, "metadata", "name"));
    return false;
  };
  RETURN_IF_ERROR(api::List(client, path, take).status());
  return names;
}

absl::StatusOr<std::set<std::string>> ListNodeNames(api::Reader& client,
                                                    const std::string& selector) {
  return Within("cannot list nodes",
                ListNames(client, "/api/v1/nodes?labelSelector=" + api::Escape(selector)));
}

}  // namespace dra_cpu::cluster
