#include "driver/ledger/shared_part.h"

#include <algorithm>
#include <map>
#include <vector>

#include "driver/model/mixed.h"

namespace dra_cpu::ledger {
namespace {

// What the shared parts ask of each CPU, in thousandths.
std::map<int, int64_t> RequestsByCpu(const model::Ledger& ledger) {
  std::map<int, int64_t> requests;
  for (const auto& [uid, claim] : ledger) {
    for (const model::Grant& grant : claim->grants) {
      const model::SharedPart& part = grant.shared_part;
      for (const int cpu : part.cpus) requests[cpu] += part.millis / part.cpus.size();
    }
  }
  return requests;
}

// One free CPU of the group, or with `wholeCores` one core. Nothing if that would take a move.
CpuSet TakeFree(const Snapshot& now, const allocator::GroupId& group,
                std::vector<allocator::Holding>& holdings) {
  const Layout& layout = *now.layout;
  const CpuSet held = model::HeldCpus(now.ledger);
  const allocator::Request request{.group = group,
                                   .cpu_count = layout.allocator.step(),
                                   .avoided = WholeCoresOf(layout.machine, held)};
  const absl::StatusOr<allocator::Plan> plan = layout.allocator.Place(holdings, {&request, 1});
  if (!plan.ok() || !plan->moves.empty()) return {};
  holdings.push_back({.group = group, .cpus = plan->grants.front(), .movable = false});
  return (plan->grants.front() & layout.shareable) - held;
}

}  // namespace

CpuSet ChooseSharedPart(const Snapshot& now, const Promised& promised, const CpuSet& exclusive,
                        int64_t millis) {
  const Layout& layout = *now.layout;
  const int64_t count = model::CpusFor(millis);
  std::map<int, int64_t> requests = RequestsByCpu(now.ledger);
  const CpuSet never_granted =
      layout.shareable - layout.allocator.groups().front().grantable - ClaimedCpus(now);
  std::vector<int> emptiest_first(never_granted.begin(), never_granted.end());
  std::ranges::stable_sort(emptiest_first, {}, [&](int cpu) { return requests[cpu]; });

  CpuSet chosen;
  const auto choose = [&](int cpu) {
    if (chosen.size() < count) chosen.Add(cpu);
  };
  std::vector<allocator::Group> places;
  std::ranges::copy_if(
      layout.allocator.groups(), std::back_inserter(places), [&](const allocator::Group& group) {
        return group.id.level == allocator::Level::kNuma && group.cpus.Intersects(exclusive);
      });
  places.push_back(layout.allocator.groups().front());
  std::vector<allocator::Holding> holdings = HoldingsWith(now, RequestsOf(promised, now.ledger));
  for (const allocator::Group& place : places) {
    for (const int cpu : emptiest_first) {
      if (place.cpus.Contains(cpu) && requests[cpu] + millis / count <= 1000) choose(cpu);
    }
    while (chosen.size() < count) {
      const CpuSet taken = TakeFree(now, place.id, holdings);
      if (taken.empty()) break;
      std::ranges::for_each(taken, choose);
    }
  }
  std::ranges::for_each(emptiest_first, choose);
  return chosen;
}

}  // namespace dra_cpu::ledger
