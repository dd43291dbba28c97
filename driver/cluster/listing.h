// Listing a large cluster in little memory. A parsed object takes ten times the size of its text.
#pragma once

#include <functional>
#include <initializer_list>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"

namespace dra_cpu::cluster {

// Gives what to keep of an object, or null to drop it.
using Trim = std::function<Json(const Json& object)>;

// Those of an object's members, as far as it has them.
Json Only(const Json& object, std::initializer_list<const char*> keys);

// Trims each page as it arrives.
absl::StatusOr<std::vector<Json>> ListTrimmed(api::Reader& client, const std::string& path,
                                              const Trim& trim);

// The same for a `path` that follows the version in the resource API's URLs.
absl::StatusOr<std::vector<Json>> ListResource(api::Reader& client, const std::string& path,
                                               const Trim& trim = std::identity());

absl::StatusOr<std::set<std::string>> ListNames(api::Reader& client, const std::string& path);

// Of the nodes that the label `selector` picks.
absl::StatusOr<std::set<std::string>> ListNodeNames(api::Reader& client,
                                                    const std::string& selector);

}  // namespace dra_cpu::cluster
