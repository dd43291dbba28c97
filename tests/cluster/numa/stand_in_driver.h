#pragma once

#include <string>

#include "tests/cluster/harness/rig.h"

namespace dra_cpu::e2e {

// The name of the driver, and of its DeviceClass.
inline constexpr char kNicDriver[] = "nic.example.com";

// A second DRA driver, for as long as this lives. It publishes the node's two PCI devices, which
// any number of claims can share: 0000:41:00.0 with its NUMA node, and 0000:81:00.0 with nothing
// but its address. It must outlive the pods that use it, so declare it before the Cluster.
class StandInDriver {
 public:
  StandInDriver();
  ~StandInDriver();
  StandInDriver(const StandInDriver&) = delete;
  StandInDriver& operator=(const StandInDriver&) = delete;

 private:
  Rig rig_ = Rig::Current();
  std::string pid_;
};

}  // namespace dra_cpu::e2e
