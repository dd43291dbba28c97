#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/enforce/host/host_enforcer.h"

namespace dra_cpu::host {

// The CPUs that one thing on the host may use.
struct Mask {
  std::string key;  // The same for as long as the thing lives.
  CpuSet cpus;
  std::string copies;  // The key of the mask that it starts out as a copy of, if any.
};

// Keeps the quiet CPUs out of a family of masks.
//
// Each mask should be its original less the quiet CPUs, so claims may end in any order. The journal
// has that original, and the values before and after our last write. A mask that has either of
// those is ours, wherever we were killed. Any other value was written by the host, and is the new
// original. For example, with CPUs 2-3 quiet:
//
//   found   journal: original, before, after   written
//   0-7     0-7  0-7  0-1,4-7                  0-1,4-7
//   0-3     0-3  0-3  0-1                      0-1       the administrator had written 0-3
//   0-1     0-3  0-1  0-3                      0-3       the claim has ended
class MaskEnforcer : public HostEnforcer {
 protected:
  using HostEnforcer::HostEnforcer;

  // The subject of "... may still use the quiet CPUs".
  virtual std::string_view subject() const = 0;

  // All that can be set. What cannot goes into `findings`.
  virtual absl::StatusOr<std::vector<Mask>> List(const Wanted& wanted,
                                                 model::Findings& findings) = 0;

  // Returns NotFound if the thing has gone.
  virtual absl::Status Set(const std::string& key, const CpuSet& cpus) = 0;

 private:
  model::Findings Apply(const Wanted& wanted) final;
  absl::Status Steer(const std::vector<Mask>& masks, const Wanted& wanted);
};

}  // namespace dra_cpu::host
