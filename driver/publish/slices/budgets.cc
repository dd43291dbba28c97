#include "driver/publish/slices/budgets.h"

#include <algorithm>

namespace dra_cpu::slices {

std::vector<BudgetGroup> BudgetGroups(const std::vector<allocator::Group>& groups) {
  std::vector<BudgetGroup> budgets;
  for (const allocator::Group& group : groups) {
    if (group.id.level == allocator::Level::kSocket) {
      budgets.push_back({group.id.id, group.cpus, group.grantable.size()});
    } else if (group.id.level == allocator::Level::kNuma) {
      // A node that spans sockets joins their budgets.
      const auto overlaps = [&](const BudgetGroup& other) {
        return other.cpus.Intersects(group.cpus);
      };
      const auto first = std::ranges::find_if(budgets, overlaps);
      for (auto other = first + 1; other != budgets.end(); ++other) {
        if (!overlaps(*other)) continue;
        first->cpus |= other->cpus;
        first->grantable += other->grantable;
      }
      budgets.erase(std::remove_if(first + 1, budgets.end(), overlaps), budgets.end());
    }
  }
  return budgets;
}

}  // namespace dra_cpu::slices
