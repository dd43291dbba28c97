// The order in which groups are offered to a scheduler that takes the first one that fits.
//
// Groups whose whole headroom is free can come first, since nothing that fits them moves anybody.
// If a request fits none of those, it needs no move only where the most CPUs are free, so that
// group is next. Whatever passes that one too must move somebody, and is sent where it is least
// likely to take a holding from its device.
#include <algorithm>
#include <tuple>
#include <vector>

#include "allocator/allocator.h"
#include "allocator/board.h"
#include "allocator/headroom.h"

namespace dra_cpu::allocator {
namespace {

// A group, and how many slots it can give at each price.
struct Offer {
  GroupId id;
  int position = 0;   // The lower wins a tie.
  int free = 0;       // With no move.
  int unaligned = 0;  // With no move of an aligned slot.
  int headroom = 0;
  int last_resort = 0;  // Of the free ones.

  bool can_move() const { return free < headroom; }
  bool has_only_last_resort() const { return free > 0 && free == last_resort; }
  bool can_misalign() const { return unaligned < headroom; }
};

Offer MakeOffer(const Board& board, int group, int headroom) {
  Offer offer{.id = board.model().groups[group].id,
              .position = board.model().position[group],
              .headroom = headroom};
  for (int slot : board.Within({.group = group})) {
    const bool free = board.owner(slot) == kFree;
    if (free) ++offer.free;
    if (free && board.slot(slot).last_resort) ++offer.last_resort;
    if (free || (board.CanVacate(slot) && !board.IsAligned(slot))) ++offer.unaligned;
  }
  return offer;
}

void SortToPack(std::vector<Offer>& offers) {
  const auto emptiest = std::ranges::min(offers, {}, [](const Offer& offer) {
    return std::tuple(-offer.free, offer.can_move(), offer.can_misalign(), offer.position);
  });
  std::ranges::sort(offers, {}, [&](const Offer& offer) {
    const int room = offer.can_misalign() ? offer.unaligned : offer.free;
    return offer.can_move()
               ? std::tuple(true, offer.id != emptiest.id, offer.can_misalign(), -room,
                            offer.position)
               : std::tuple(false, offer.has_only_last_resort(), false, 0, offer.position);
  });
}

void SortToSpread(std::vector<Offer>& offers) {
  std::ranges::sort(offers, {}, [](const Offer& offer) {
    return std::tuple(-offer.free, offer.last_resort, offer.can_misalign(), offer.position);
  });
}

}  // namespace

std::vector<GroupId> Allocator::Order(std::span<const Holding> holdings,
                                      std::span<const GroupId> offered) const {
  const Board board(*model_, holdings);
  const std::vector<int> headrooms = Headrooms(board);
  const bool has_nodes = std::ranges::count(offered, Level::kNuma, &GroupId::level) > 0;
  std::vector<GroupId> order;
  for (const Level level : {Level::kMachine, Level::kSocket, Level::kNuma}) {
    std::vector<Offer> offers;
    for (const GroupId id : offered) {
      if (id.level != level) continue;
      const int group = *model_->Find(id);
      Offer& offer = offers.emplace_back(MakeOffer(board, group, headrooms[group]));
      // Socket requests are wide ones then, and keep away from where NUMA requests start.
      if (level == Level::kSocket && has_nodes) offer.position = -offer.position;
    }
    if (offers.empty()) continue;
    model_->fill == Fill::kPack ? SortToPack(offers) : SortToSpread(offers);
    for (const Offer& offer : offers) order.push_back(offer.id);
  }
  return order;
}

}  // namespace dra_cpu::allocator
