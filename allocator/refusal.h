// Why requests are refused, in words for the owner of a stuck pod.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "allocator/model.h"
#include "allocator/types.h"

namespace dra_cpu::allocator {

// InvalidArgument if a request makes no sense on this machine, whatever is held.
absl::Status CheckRequests(const Model& model, std::span<const Request> requests);

// The InvalidArgument for sound requests that even an idle machine cannot fit together.
absl::Status NeverFits(std::span<const Request> requests);

// The ResourceExhausted for requests that the holdings keep out, `requests[failed]` in particular.
absl::Status NoRoom(const Model& model, std::span<const Holding> holdings,
                    std::span<const Request> requests, int failed);

}  // namespace dra_cpu::allocator
