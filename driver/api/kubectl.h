#pragma once

#include <chrono>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/api/client.h"
#include "driver/base/subprocess.h"

namespace dra_cpu::api {

// Reaches the cluster by running the kubectl on the PATH, so every way to log in works that works
// there. Its errors are those of Client.
class Kubectl : public Reader {
 public:
  struct Container {
    std::string name_space;
    std::string pod;
    std::string name;
  };

  struct Reply {
    int exit_status = 0;  // The command's, or 1 if kubectl could not run it.
    std::string output;
    std::string errors;  // The command's and kubectl's.
  };

  // Every call gets `flags`, each as --name=value. What kubectl prints for the user, such as a
  // login prompt, goes to `notices`. FailedPrecondition means that there is no kubectl.
  static absl::StatusOr<std::unique_ptr<Kubectl>> Open(std::vector<std::string> flags,
                                                       std::ostream& notices);

  Kubectl(std::vector<std::string> flags, std::ostream& notices)
      : flags_(std::move(flags)), notices_(notices) {}

  const std::string& default_namespace() const { return default_namespace_; }

  // A page of a list can be longer than its limit.
  absl::StatusOr<Json> Get(std::string path) override;

  // Submits SubjectAccessReviews, and returns whether each is allowed.
  absl::StatusOr<std::vector<bool>> Review(const std::vector<Json>& reviews);

  // Runs a command in a container; DeadlineExceeded if it takes too long. Unlike the other calls,
  // this one cannot prompt the user, and several threads may make it at once.
  absl::StatusOr<Reply> Exec(const Container& container, const std::vector<std::string>& command,
                             std::chrono::seconds timeout) const;

 private:
  absl::Status ReadConfig();
  std::string Flag(std::string_view name, const std::string& otherwise) const;
  Subprocess Invocation(const std::vector<std::string>& arguments) const;
  absl::StatusOr<std::string> Run(const std::vector<std::string>& arguments,
                                  const std::string& input = "");

  const std::vector<std::string> flags_;
  std::ostream& notices_;
  std::string default_namespace_;
  std::string server_;       // Its URL, up to the path.
  std::string server_path_;  // There is one behind a proxy such as Rancher's.
};

}  // namespace dra_cpu::api
