#pragma once

#include <functional>
#include <map>
#include <string>

#include "driver/base/clock.h"
#include "driver/base/mutex.h"
#include "driver/state/layout.h"

namespace dra_cpu::kubelet {

// By device name: what is wrong with it, or nothing.
using DeviceProblems = std::map<std::string, std::string>;

// A device is unhealthy while a claim on it holds CPUs that it can no longer grant.
DeviceProblems ProblemsOf(const state::Snapshot& snapshot);

// Hands the devices' health to the kubelet's streams. Safe to share between threads.
class HealthFeed {
 public:
  explicit HealthFeed(const Clock& clock) : clock_(clock) {}

  void Set(DeviceProblems problems);

  // Calls `send` at once, on each change, and often enough that the kubelet does not take silence
  // for "unknown". Returns when `send` gives false, or on a stop.
  void Stream(const std::function<bool(const DeviceProblems&)>& send, const std::stop_token& stop);

 private:
  DeviceProblems Current();

  const Clock& clock_;
  Signal changed_;
  Mutex mutex_;
  DeviceProblems problems_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace dra_cpu::kubelet
