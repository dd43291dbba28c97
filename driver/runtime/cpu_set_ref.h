#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <utility>

#include "topology/cpu_set.h"

namespace dra_cpu::runtime {

// An immutable CpuSet whose copies share one body. Nearly every container has the pool, so copying
// and comparing that must not cost more on a larger machine.
class CpuSetRef {
 public:
  CpuSetRef() = default;
  CpuSetRef(CpuSet cpus)  // NOLINT(google-explicit-constructor): it stands in for a CpuSet.
      : cpus_(std::make_shared<const CpuSet>(std::move(cpus))) {}

  const CpuSet& operator*() const {
    static const CpuSet none;
    return cpus_ ? *cpus_ : none;
  }
  const CpuSet* operator->() const { return &**this; }

  friend bool operator==(const CpuSetRef& a, const CpuSetRef& b) {
    return a.cpus_ == b.cpus_ || *a == *b;
  }

 private:
  std::shared_ptr<const CpuSet> cpus_;
};

// Parses each distinct cpulist once. An unreadable one becomes the empty set, which never passes
// for the wanted one.
class CpulistCache {
 public:
  CpuSetRef Parse(const std::string& cpulist) {
    const auto [entry, added] = sets_.try_emplace(cpulist);
    if (added) entry->second = CpuSet::Parse(cpulist).value_or(CpuSet());
    return entry->second;
  }

 private:
  std::unordered_map<std::string, CpuSetRef> sets_;
};

}  // namespace dra_cpu::runtime
