#include "allocator/shape.h"

namespace dra_cpu::allocator {

CpuSet CpusOfType(const Model& model, CoreType type) {
  const CpuSet& online = model.groups[kMachineGroup].cpus;
  if (type == CoreType::kAny) return online;
  return type == CoreType::kPerformance ? model.fastest : online - model.fastest;
}

CpuSet PartsOf(const std::vector<CpuSet>& blocks, const CpuSet& cpus) {
  CpuSet parts;
  for (const CpuSet& block : blocks) {
    if (block.Intersects(cpus) && !cpus.Contains(block)) parts |= block & cpus;
  }
  return parts;
}

Unmet UnmetOf(const Model& model, const Holding& holding) {
  const CpuSet cpus = holding.cpus & model.groups[kMachineGroup].cpus;
  Unmet unmet;
  const auto note = [&](const CpuSet& wrong, const char* asked) {
    if (!wrong.empty()) unmet = {unmet.cpus | wrong, asked};
  };
  if (holding.cores == Cores::kWhole) note(PartsOf(model.cores, cpus), "whole cores");
  if (holding.cache == Cache::kWhole) note(PartsOf(model.caches, cpus), "whole L3 caches");
  if (holding.isolation == Isolation::kRequire) note(cpus - model.isolated, "isolated CPUs");
  if (holding.core_type != CoreType::kAny) {
    note(cpus - CpusOfType(model, holding.core_type),
         holding.core_type == CoreType::kPerformance ? "performance cores" : "efficiency cores");
  }
  return unmet;
}

}  // namespace dra_cpu::allocator
