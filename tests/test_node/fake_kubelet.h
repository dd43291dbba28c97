#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "driver/config/paths.h"
#include "driver/model/claim.h"

namespace dra_cpu::testing {

struct PreparedDevice {
  std::string request;
  std::string device;
  std::string cdi_id;
  std::string share_id;

  friend bool operator==(const PreparedDevice&, const PreparedDevice&) = default;
};

// The devices, or the claim's error as the status message.
using PrepareResult = absl::StatusOr<std::vector<PreparedDevice>>;

// The kubelet's side of the plugin API, over real gRPC. It finds the driver through its
// registration socket, and throws if a call itself fails. Safe from any thread.
class FakeKubelet {
 public:
  explicit FakeKubelet(const Paths& paths);
  ~FakeKubelet();

  // An empty `error` accepts the driver.
  void NotifyRegistration(const std::string& error);

  // By claim UID.
  std::map<std::string, PrepareResult> Prepare(const std::vector<model::ObjectRef>& claims);
  absl::Status Unprepare(const model::ObjectRef& claim);

  // The first message of a health stream: by device, "healthy" or what is wrong.
  std::map<std::string, std::string> Health();

 private:
  struct Stubs;
  std::unique_ptr<Stubs> stubs_;
};

}  // namespace dra_cpu::testing
