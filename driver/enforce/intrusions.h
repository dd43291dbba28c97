#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/base/clock.h"
#include "driver/model/finding.h"
#include "driver/plan/node_plan.h"

namespace dra_cpu::enforce {

// Tells holders of containers that were found on their CPUs, and have been moved off since.
class Intrusions {
 public:
  explicit Intrusions(const Clock& clock) : clock_(clock) {}

  // A running container is on `cpus`. It was last seen in its place at `last_right`, if ever.
  void Note(const plan::ContainerPlan& intruder, const CpuSet& cpus,
            std::optional<Time> last_right);

  // Call it in each pass, after Note(). A finding is returned once, and may wait a few seconds for
  // the pods, which say when their containers started.
  model::Findings Take(const plan::NodePlan& plan);

 private:
  struct Noted {
    plan::Container container;
    CpuSet cpus;  // Claimed ones that were not meant for it.
    std::optional<model::WallTime> since;
    model::WallTime until;
    std::optional<std::set<std::string>> holders;  // The ids of those that were on them too.
  };

  const Clock& clock_;
  std::vector<Noted> noted_;
};

}  // namespace dra_cpu::enforce
