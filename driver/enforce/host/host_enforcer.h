#pragma once

#include <map>
#include <string>
#include <string_view>

#include "driver/enforce/host/journal.h"
#include "driver/model/finding.h"
#include "driver/plan/node_plan.h"

namespace dra_cpu::host {

// What the claims ask of the host.
struct Wanted {
  const Machine& machine;
  const model::Ledger& ledger;
  CpuSet pool;                          // Never empty.
  std::map<int, model::Tuning> by_cpu;  // The online CPUs that ask for anything.
  CpuSet quiet;                         // None of them is in the pool.

  // Says that the claims on `cpus` do not get something that they asked for.
  model::Finding NotTuned(const CpuSet& cpus, std::string cause, std::string fix = "") const;
};

Wanted WantedBy(const plan::NodePlan& plan);

// Keeps one kind of the host's settings as the claims want it. Undoing is reconciling to no claims.
// What it cannot do is reported and tried again on the timer, and keeps nothing from starting.
class HostEnforcer {
 public:
  virtual ~HostEnforcer() = default;

  // With no such claims, and nothing in its journal, it does not even read the host.
  model::Findings Reconcile(const Wanted& wanted) {
    return HasWork(wanted) || !journal_.entries().empty() ? Apply(wanted) : model::Findings();
  }

 protected:
  HostEnforcer(const Host& host, std::string_view journal) : host_(host), journal_(host, journal) {}

  virtual bool HasWork(const Wanted& wanted) const { return !wanted.quiet.empty(); }
  virtual model::Findings Apply(const Wanted& wanted) = 0;

  const Host& host() const { return host_; }
  Journal& journal() { return journal_; }

 private:
  const Host host_;
  Journal journal_;
};

}  // namespace dra_cpu::host
