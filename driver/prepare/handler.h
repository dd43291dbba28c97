#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "driver/base/clock.h"
#include "driver/model/claim.h"

namespace dra_cpu::prepare {

// One call of the kubelet's, which covers all the claims of a pod.
struct Call {
  Time began;
  std::function<bool()> cancelled = [] { return false; };  // The kubelet has given up on it.
};

// What the kubelet asks of the driver. Calls come concurrently, and any may be repeated.
class Handler {
 public:
  using Prepared = absl::StatusOr<std::shared_ptr<const model::Claim>>;

  virtual ~Handler() = default;

  virtual Prepared Prepare(const model::ObjectRef& claim, const Call& call) = 0;
  virtual absl::Status Unprepare(const model::ObjectRef& claim, const Call& call) = 0;
};

}  // namespace dra_cpu::prepare
