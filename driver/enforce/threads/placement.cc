#include "driver/enforce/threads/placement.h"

#include <utility>

namespace dra_cpu::threads {
namespace {

// A thread that has no CPU of its cpuset runs on all of them.
CpuSet Reach(const CpuSet& affinity, const CpuSet& cpuset) {
  return affinity.Intersects(cpuset) ? affinity & cpuset : cpuset;
}

// If not, the thread has chosen for itself since.
bool HasDaemonsAffinity(const Thread& thread, const CpuSet& cpuset) {
  if (!thread.group.origin) return false;
  const Origin& origin = *thread.group.origin;
  const CpuSet rest = thread.cpus - origin.claim;
  // With none of those, it is a worker, or the kernel lets it run anywhere.
  if (!origin.rest.Intersects(cpuset)) return rest.empty() || rest == cpuset - origin.claim;
  const bool was_only_narrowed = origin.own.Contains(origin.rest);
  return rest == (origin.rest & cpuset) && (!was_only_narrowed || origin.own.Contains(thread.cpus));
}

// A thread, and the affinity that it would have without the daemon.
struct Wish {
  const Thread* thread;
  const CpuSet* own;
  bool overridden;
};

Wish WishOf(const Thread& thread, const Cpuset& cpuset) {
  if (HasDaemonsAffinity(thread, cpuset.now) || HasDaemonsAffinity(thread, cpuset.before)) {
    return {&thread, &thread.group.origin->own, true};
  }
  const bool runs_anywhere = thread.cpus == cpuset.now || thread.cpus == cpuset.before;
  return {&thread, runs_anywhere ? &cpuset.widest : &thread.cpus, false};
}

class Placer {
 public:
  Placer(const Cpuset& cpuset, const plan::Split& split) : cpuset_(cpuset), split_(split) {}

  // Each returns the threads that are not workers.
  std::vector<Wish> FindWorkers(const std::vector<Wish>& wishes) {
    std::vector<Wish> helpers;
    for (const Wish& wish : wishes) {
      if (!wish.overridden && split_.exclusive.Contains(wish.thread->cpus)) {
        placement_.busy |= wish.thread->cpus;
        Put(wish, Role::kFree, *wish.own);
      } else {
        helpers.push_back(wish);
      }
    }
    return helpers;
  }

  // A worker's children look just like it, so only the first thread on each CPU keeps it.
  std::vector<Wish> PinWorkers(const std::vector<Wish>& wishes, CpuSet free) {
    const auto pin = [&](const Wish& wish, int cpu) {
      free.Remove(cpu);
      placement_.busy.Add(cpu);
      Put(wish, Role::kPinned, {cpu});
    };
    std::vector<Wish> others;
    for (const Wish& wish : wishes) {
      const Thread& thread = *wish.thread;
      if (thread.named && thread.group.role == Role::kPinned && thread.cpus.size() == 1 &&
          free.Contains(thread.cpus)) {
        pin(wish, thread.cpus.front());
      } else {
        others.push_back(wish);
      }
    }
    std::vector<Wish> helpers;
    for (const Wish& wish : others) {
      if (wish.thread->named && !free.empty()) {
        pin(wish, Reach(*wish.own, free).front());
      } else {
        helpers.push_back(wish);
      }
    }
    return helpers;
  }

  Placement PlaceHelpers(const std::vector<Wish>& helpers, const CpuSet& taken) && {
    const CpuSet room = (split_.exclusive | split_.shared) - placement_.busy - taken;
    if (!room.empty()) placement_.avoided = placement_.busy | taken;
    const CpuSet open = cpuset_.now - placement_.avoided;
    for (const Wish& wish : helpers) {
      const CpuSet& from = wish.own->Intersects(open) ? *wish.own : cpuset_.widest;
      Put(wish, Role::kHelper, from - placement_.avoided);
    }
    return std::move(placement_);
  }

 private:
  // A helper keeps its origin, so that workers can come and go without a move of every thread.
  void Put(const Wish& wish, Role role, const CpuSet& cpus) {
    const Thread& thread = *wish.thread;
    Group group{.role = role};
    if (cpus != *wish.own || (wish.overridden && role == Role::kHelper)) {
      group.origin = {*wish.own, split_.exclusive, cpus - split_.exclusive};
    }
    if (!group.origin && !wish.overridden) {
      if (group != thread.group) placement_.changes.push_back({&thread, group});
    } else if (group != thread.group || Reach(cpus, cpuset_.now) != thread.cpus) {
      placement_.changes.push_back({&thread, group, cpus});
    }
  }

  const Cpuset& cpuset_;
  const plan::Split& split_;
  Placement placement_;
};

}  // namespace

Placement Place(const std::vector<Thread>& threads, const Cpuset& cpuset, const plan::Split& split,
                bool by_name, const CpuSet& taken) {
  const CpuSet all = split.exclusive | split.shared;
  std::vector<Wish> wishes;
  for (const Thread& thread : threads) {
    if (!thread.cpus.empty() && all.Contains(thread.cpus)) wishes.push_back(WishOf(thread, cpuset));
  }
  Placer placer(cpuset, split);
  const std::vector<Wish> helpers =
      by_name ? placer.PinWorkers(wishes, (split.exclusive & cpuset.now) - taken)
              : placer.FindWorkers(wishes);
  return std::move(placer).PlaceHelpers(helpers, taken);
}

Change TakeBack(const Thread& thread, const Cpuset& cpuset) {
  const Wish wish = WishOf(thread, cpuset);
  if (!wish.overridden) return {.thread = &thread};
  // The kernel refuses an affinity with no CPU of the cpuset.
  return {.thread = &thread, .cpus = wish.own->Intersects(cpuset.now) ? *wish.own : cpuset.widest};
}

}  // namespace dra_cpu::threads
