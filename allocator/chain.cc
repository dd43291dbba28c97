#include "allocator/chain.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "allocator/choose.h"

namespace dra_cpu::allocator {
namespace {

// Slots whose owners share a reach are alike to a chain, so it is searched over these few parties
// rather than over holdings or CPUs.
struct Party {
  Reach reach;
  bool tentative = false;
  bool misaligns = false;  // Whether its tenants give up preferred slots for any in their group.

  friend auto operator<=>(const Party&, const Party&) = default;
};

// Lower is better.
struct Length {
  int misalignments = 0;
  int moves = 0;  // Links that disturb a running holding.
  int links = 0;

  friend auto operator<=>(const Length&, const Length&) = default;
};

// Each party leaves the reach of the one before it. The first is the tenant in need.
struct Chain {
  std::vector<Party> parties;
  Length length;
  int width = 0;  // How many slots can pass along it.
};

Party PartyOf(const Board& board, int slot) {
  return {.reach = board.tenant(board.owner(slot)).reach,
          .tentative = board.IsTentative(slot),
          .misaligns = board.IsAligned(slot)};
}

// An aligned slot is in a second party too, whose tenants stay next to their devices. Not so if its
// tenant is divided, since another preferred slot may be next to another device.
std::optional<Party> AlignedPartyOf(const Board& board, int slot) {
  const Tenant& tenant = board.tenant(board.owner(slot));
  if (!board.IsAligned(slot) || !tenant.divided.empty()) return std::nullopt;
  Party party{.reach = tenant.reach, .tentative = board.IsTentative(slot)};
  party.reach.preferred_by = tenant.aligned_like;
  return party;
}

bool IsInParty(const Board& board, int slot, const Party& party) {
  return board.CanVacate(slot) &&
         (party == PartyOf(board, slot) || party == AlignedPartyOf(board, slot));
}

struct Census {
  int free = 0;
  std::map<Party, int> yielding;
};

Census TakeCensus(const Board& board, Reach reach) {
  Census census;
  const Slots slots = board.Within(reach);
  for (int slot : slots) census.free += board.owner(slot) == kFree ? 1 : 0;
  if (census.free > 0) return census;
  for (int slot : slots) {
    if (!board.CanVacate(slot)) continue;
    ++census.yielding[PartyOf(board, slot)];
    if (const std::optional<Party> party = AlignedPartyOf(board, slot)) ++census.yielding[*party];
  }
  return census;
}

// Dijkstra's search. Among the shortest chains the widest wins, then the one that ends in the
// narrowest level, whose tenants have the fewest other places to go.
std::optional<Chain> FindChain(const Board& board, Reach start, int count) {
  const auto rank = [](const Chain& chain) {
    return std::tuple(chain.length, -chain.width, -chain.parties.back().reach.group);
  };
  std::vector<Chain> open = {{.parties = {{.reach = start}}, .width = count}};
  std::set<Reach> visited;
  std::optional<Chain> best;
  while (!open.empty()) {
    const auto next = std::ranges::min_element(open, {}, rank);
    Chain chain = std::move(*next);
    open.erase(next);
    if (best && best->length < chain.length) break;
    if (!visited.insert(chain.parties.back().reach).second) continue;

    const Census census = TakeCensus(board, chain.parties.back().reach);
    for (const auto& [party, slots] : census.yielding) {
      if (visited.contains(party.reach)) continue;
      Chain& longer = open.emplace_back(chain);
      longer.parties.push_back(party);
      longer.length.misalignments += party.misaligns ? 1 : 0;
      longer.length.moves += party.tentative ? 0 : 1;
      ++longer.length.links;
      longer.width = std::min(chain.width, slots);
    }
    if (census.free == 0) continue;
    chain.width = std::min(chain.width, census.free);
    if (!best || rank(chain) < rank(*best)) best = std::move(chain);
  }
  return best;
}

int TakeFree(Board& board, int tenant, Reach reach, int count) {
  const Slots chosen = Choose(board, tenant, board.OwnedBy(kFree, reach), count);
  board.Assign(chosen, tenant);
  return static_cast<int>(chosen.size());
}

// A tenant that could step aside, and the slots it would give up.
struct Occupant {
  Slots slots;
  bool disturbed = false;  // By this plan already.
  bool compact = true;     // In one node and cache, which leaving may spoil.
};

std::map<int, Occupant> FindOccupants(const Board& board, Reach from, Party party) {
  std::map<int, Occupant> occupants;
  for (int slot : board.Within(from)) {
    if (IsInParty(board, slot, party)) occupants[board.owner(slot)].slots.push_back(slot);
  }
  for (int slot : board.Within(party.reach)) {
    const auto entry = occupants.find(board.owner(slot));
    if (entry == occupants.end()) continue;
    Occupant& occupant = entry->second;
    const Slot& first = board.slot(occupant.slots.front());
    if (board.slot(slot).node != first.node || board.slot(slot).l3 != first.l3) {
      occupant.compact = false;
    }
    if (board.IsTentative(slot)) occupant.disturbed = true;
  }
  return occupants;
}

// Frees `count` slots within `from` by moving as few of a party's tenants as it can.
void StepAside(Board& board, Reach from, Party party, int count, int requester) {
  std::map<int, Occupant> occupants = FindOccupants(board, from, party);
  Slots vacated;
  while (count > 0) {
    auto entry = occupants.extract(std::ranges::min_element(occupants, {}, [&](const auto& each) {
      const Occupant& occupant = each.second;
      const auto size = std::ssize(occupant.slots);
      const bool enough = size >= count;
      return std::tuple(!occupant.disturbed, !enough, occupant.compact, enough ? size : -size);
    }));
    const Slots leaving = Choose(board, requester, std::move(entry.mapped().slots), count);
    count -= TakeFree(board, entry.key(), party.reach, static_cast<int>(leaving.size()));
    vacated.insert(vacated.end(), leaving.begin(), leaving.end());
  }
  // Only now, or one occupant could land where another was.
  board.Assign(vacated, kFree);
}

}  // namespace

bool Obtain(Board& board, int tenant, int count) {
  const Reach reach = board.tenant(tenant).reach;
  while ((count -= TakeFree(board, tenant, reach, count)) > 0) {
    const std::optional<Chain> chain = FindChain(board, reach, count);
    if (!chain) return false;
    for (size_t i = chain->parties.size() - 1; i > 0; --i) {
      StepAside(board, chain->parties[i - 1].reach, chain->parties[i], chain->width, tenant);
    }
  }
  return true;
}

bool Seize(Board& board, int tenant, const Slots& slots) {
  std::map<int, int> owed;
  for (int slot : slots) {
    if (board.owner(slot) != kFree) {
      if (!board.CanVacate(slot)) return false;
      ++owed[board.owner(slot)];
    }
    board.Assign(slot, tenant);
  }
  return std::ranges::all_of(
      owed, [&](const auto& debt) { return Obtain(board, debt.first, debt.second); });
}

}  // namespace dra_cpu::allocator
