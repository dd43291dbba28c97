#include <algorithm>
#include <numeric>
#include <optional>
#include <tuple>

#include "allocator/allocator.h"
#include "allocator/blocks.h"
#include "allocator/board.h"
#include "allocator/chain.h"
#include "allocator/refusal.h"

namespace dra_cpu::allocator {
namespace {

// The requests with the least choice go first, so that the others seldom have to make way.
std::vector<int> ServingOrder(const Board& board, std::span<const Request> requests) {
  std::vector<int> order(requests.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) {
    const Request& request = requests[i];
    const Reach reach = board.tenant(board.TenantOfRequest(i)).reach;
    return std::tuple(!request.exact, request.cache == Cache::kAny, !reach.isolated_only,
                      reach.core_type == CoreType::kAny,
                      board.model().idle_slots.in_group[reach.group].size(), -reach.group,
                      request.cores == Cores::kAny, request.preferred.empty(), -request.cpu_count,
                      request.isolation, request.spread, i);
  });
  return order;
}

// The board has set aside the free ones already.
bool ObtainExact(Board& board, int tenant, const CpuSet& cpus) {
  CpuSet missing;
  for (int cpu : cpus) {
    if (board.FirstOwnerOfCpu(cpu) != tenant) missing.Add(cpu);
  }
  Slots slots;
  for (int slot : board.Within(Reach{.group = board.tenant(tenant).reach.group})) {
    const auto threads = board.cpus(slot);
    if (std::ranges::none_of(threads, [&](int cpu) { return missing.Contains(cpu); })) continue;
    for (int cpu : threads) missing.Remove(cpu);
    // A slot of several cores may have been cleared for another exact request.
    const bool cleared = board.IsRequest(board.owner(slot)) && !board.CanVacate(slot);
    if (!cleared) slots.push_back(slot);
  }
  return missing.empty() && Seize(board, tenant, slots);
}

bool Serve(Board& board, int tenant, const Request& request) {
  if (request.exact) return ObtainExact(board, tenant, *request.exact);
  if (NeedsBlocks(board.model(), request)) {
    const BlockNeed need{tenant, request.cpu_count / board.model().step};
    return ObtainBlocks(board, {&need, 1});
  }
  return Obtain(board, tenant, request.cpu_count / board.model().step);
}

// Chains undo any unlucky choice but that of blocks. So this serves all other requests, and
// then searches for the blocks of the rest together.
bool ServeBlocksLast(Board& board, std::span<const Request> requests, std::span<const int> order) {
  std::vector<BlockNeed> needs;
  for (int i : order) {
    const int tenant = board.TenantOfRequest(i);
    if (NeedsBlocks(board.model(), requests[i])) {
      needs.push_back({tenant, requests[i].cpu_count / board.model().step});
    } else if (!Serve(board, tenant, requests[i])) {
      return false;
    }
  }
  return ObtainBlocks(board, needs);
}

// Serves every request, or clears the board and returns one that found no room.
std::optional<int> ServeAll(Board& board, std::span<const Request> requests) {
  const std::vector<int> order = ServingOrder(board, requests);
  const auto failed = std::ranges::find_if(
      order, [&](int i) { return !Serve(board, board.TenantOfRequest(i), requests[i]); });
  if (failed == order.end()) return std::nullopt;
  board.Rollback(0);

  const bool blocks_were_chosen = std::any_of(
      order.begin(), failed, [&](int i) { return NeedsBlocks(board.model(), requests[i]); });
  if (blocks_were_chosen && ServeBlocksLast(board, requests, order)) return std::nullopt;
  board.Rollback(0);
  return *failed;
}

Plan ReadPlan(const Board& board, std::span<const Holding> holdings,
              std::span<const Request> requests) {
  Plan plan;
  plan.grants.resize(requests.size());
  for (auto& [tenant, change] : board.Changes()) {
    const size_t index = tenant;
    if (board.IsRequest(tenant)) {
      plan.grants[index - holdings.size()] = std::move(change.gained);
    } else {
      plan.moves.push_back({index, (holdings[index].cpus - change.lost) | change.gained});
    }
  }
  for (size_t i = 0; i < requests.size(); ++i) {
    if (requests[i].exact) plan.grants[i] = *requests[i].exact;
  }
  return plan;
}

}  // namespace

absl::StatusOr<Plan> Allocator::Place(std::span<const Holding> holdings,
                                      std::span<const Request> requests) const {
  if (absl::Status status = CheckRequests(*model_, requests); !status.ok()) return status;

  Board board(*model_, holdings, requests);
  std::optional<int> failed;
  for (bool moves_allowed : {false, true}) {
    board.set_moves_allowed(moves_allowed);
    failed = ServeAll(board, requests);
    if (!failed) return ReadPlan(board, holdings, requests);
  }

  Board idle(*model_, {}, requests);
  if (ServeAll(idle, requests)) return NeverFits(requests);
  return NoRoom(*model_, holdings, requests, *failed);
}

}  // namespace dra_cpu::allocator
