#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "driver/state/layout.h"

namespace dra_cpu::kubelet {

// By device name: what is wrong with it, or nothing.
using DeviceProblems = std::map<std::string, std::string>;

// A device is unhealthy while a claim on it holds CPUs that it can no longer grant.
DeviceProblems ProblemsOf(const state::Snapshot& snapshot);

// Hands the devices' health to the kubelet's streams. Safe to share between threads.
class HealthFeed {
 public:
  void Set(DeviceProblems problems);

  // Calls `send` at once, on each change, and often enough that the kubelet does not take silence
  // for "unknown". Returns when `send` gives false, or on Close().
  void Stream(const std::function<bool(const DeviceProblems&)>& send);
  void Close();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  DeviceProblems problems_;
  bool closed_ = false;
};

}  // namespace dra_cpu::kubelet
