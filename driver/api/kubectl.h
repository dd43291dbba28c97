#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"

namespace dra_cpu::api {

// Reads the cluster by running the kubectl on the PATH, so every way to log in works that works
// there. FailedPrecondition means that there is no kubectl.
class Kubectl : public Reader {
 public:
  // Every call gets `flags`. What kubectl prints for the user, such as a login prompt, goes to
  // `notices`.
  Kubectl(std::vector<std::string> flags, std::ostream& notices)
      : flags_(std::move(flags)), notices_(notices) {}

  // A list comes whole, whatever its limit. Of the query, only the selectors count.
  absl::StatusOr<Json> Get(std::string path) override;

  absl::StatusOr<std::string> DefaultNamespace();

 private:
  absl::StatusOr<std::string> Run(const std::vector<std::string>& arguments);

  const std::vector<std::string> flags_;
  std::ostream& notices_;
};

}  // namespace dra_cpu::api
