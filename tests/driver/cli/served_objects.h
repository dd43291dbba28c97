#pragma once

#include <map>
#include <string>

#include "driver/api/client.h"

namespace dra_cpu::testing {

// Answers each path that begins with a key with that object.
class ServedObjects : public api::Reader {
 public:
  absl::StatusOr<Json> Get(std::string path) override {
    for (const auto& [prefix, object] : objects) {
      if (path.starts_with(prefix)) return absl::StatusOr<Json>(absl::in_place, object);
    }
    return absl::NotFoundError(path);
  }

  // The items of the list at `prefix`, which is empty at first.
  Json& Items(const std::string& prefix) { return objects[prefix]["items"]; }

  std::map<std::string, Json> objects;
};

}  // namespace dra_cpu::testing
