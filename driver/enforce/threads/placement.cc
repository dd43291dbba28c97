#include "driver/enforce/threads/placement.h"

namespace dra_cpu::threads {
namespace {

// Each returns the threads that are not workers.
std::vector<const Thread*> FindWorkers(const std::vector<Thread>& threads, const CpuSet& exclusive,
                                       Placement& placement) {
  std::vector<const Thread*> helpers;
  for (const Thread& thread : threads) {
    if (!exclusive.Contains(thread.cpus)) {
      helpers.push_back(&thread);
      continue;
    }
    placement.busy |= thread.cpus;
    if (thread.group != Group::kOwn) placement.changes.push_back({&thread, Group::kOwn});
  }
  return helpers;
}

// A worker's children look just like it, so only the first thread on each CPU keeps it.
std::vector<const Thread*> PinWorkers(const std::vector<Thread>& threads, const CpuSet& exclusive,
                                      Placement& placement) {
  std::vector<const Thread*> others;
  for (const Thread& thread : threads) {
    if (thread.named && thread.group == Group::kPinned && thread.cpus.size() == 1 &&
        (exclusive - placement.busy).Contains(thread.cpus)) {
      placement.busy |= thread.cpus;
    } else {
      others.push_back(&thread);
    }
  }
  std::vector<const Thread*> helpers;
  for (const Thread* thread : others) {
    if (!thread->named || placement.busy == exclusive) {
      helpers.push_back(thread);
      continue;
    }
    const CpuSet free = exclusive - placement.busy;
    const int cpu = (free.Intersects(thread->cpus) ? free & thread->cpus : free).front();
    placement.busy.Add(cpu);
    placement.changes.push_back({thread, Group::kPinned, CpuSet{cpu}});
  }
  return helpers;
}

}  // namespace

Placement Place(const std::vector<Thread>& threads, const plan::Split& split, bool by_name,
                const CpuSet& taken) {
  Placement placement;
  const std::vector<const Thread*> helpers =
      by_name ? PinWorkers(threads, split.exclusive - taken, placement)
              : FindWorkers(threads, split.exclusive, placement);
  const CpuSet all = split.exclusive | split.shared;
  const CpuSet free = all - placement.busy - taken;
  const CpuSet& room = placement.room = free.empty() ? all : free;
  for (const Thread* helper : helpers) {
    // One that has given up shared CPUs since it was narrowed has chosen a place for itself.
    const bool is_ours = helper->group == Group::kPinned ||
                         (helper->group == Group::kNarrowed && helper->cpus.Contains(split.shared));
    if (room.Contains(helper->cpus) && (!is_ours || helper->cpus == room)) {
      const Group group = is_ours ? Group::kNarrowed : Group::kHelpers;
      if (helper->group != group) placement.changes.push_back({helper, group});
    } else if (is_ours || helper->cpus == all || !helper->cpus.Intersects(room)) {
      placement.changes.push_back({.thread = helper, .group = Group::kNarrowed, .spread = true});
    } else {
      placement.changes.push_back({helper, Group::kHelpers, helper->cpus & room});
    }
  }
  return placement;
}

}  // namespace dra_cpu::threads
