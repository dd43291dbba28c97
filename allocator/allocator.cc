#include "allocator/allocator.h"

#include "allocator/board.h"
#include "allocator/headroom.h"
#include "allocator/model.h"
#include "allocator/shape.h"

namespace dra_cpu::allocator {

Allocator::Allocator(const Machine& machine, const CpuSet& grantable, Unit unit, Fill fill,
                     const CpuSet& last_resort)
    : model_(std::make_shared<const Model>(machine, grantable, unit, fill, last_resort)) {}

const std::vector<Group>& Allocator::groups() const { return model_->groups; }

int Allocator::step() const { return model_->step; }

Unmet Allocator::FindUnmet(const Holding& holding) const { return UnmetOf(*model_, holding); }

std::vector<Capacity> Allocator::Capacities(std::span<const Holding> holdings) const {
  const Board board(*model_, holdings);
  const std::vector<int> headrooms = Headrooms(board);
  std::vector<Capacity> capacities(headrooms.size());
  for (int i = 0; i < std::ssize(capacities); ++i) {
    capacities[i] = {.held = board.held(i), .headroom = headrooms[i] * model_->step};
  }
  return capacities;
}

}  // namespace dra_cpu::allocator
