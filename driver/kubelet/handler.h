#pragma once

#include <chrono>
#include <memory>

#include "absl/status/statusor.h"
#include "driver/state/ledger.h"

namespace dra_cpu::kubelet {

// What the kubelet asks of the driver. Calls come concurrently, and any may be repeated.
class Handler {
 public:
  virtual ~Handler() = default;

  // `asked_at` is the same for all the claims of one pod.
  virtual absl::StatusOr<std::shared_ptr<const state::Claim>> Prepare(
      const state::ObjectRef& claim, std::chrono::steady_clock::time_point asked_at) = 0;
  virtual absl::Status Unprepare(const state::ObjectRef& claim) = 0;
};

}  // namespace dra_cpu::kubelet
