#include "allocator/refusal.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "allocator/blocks.h"
#include "allocator/board.h"
#include "allocator/headroom.h"
#include "allocator/shape.h"

namespace dra_cpu::allocator {
namespace {

std::string Describe(GroupId group) {
  if (group.level == Level::kMachine) return "the machine";
  return absl::StrFormat("%s %d", group.level == Level::kSocket ? "socket" : "NUMA node", group.id);
}

// Such as "4 isolated CPUs as whole cores from socket 1".
std::string Describe(const Request& request) {
  if (request.exact) {
    return absl::StrFormat("CPUs %s from %s", request.exact->ToString(), Describe(request.group));
  }
  const char* type = request.core_type == CoreType::kAny           ? ""
                     : request.core_type == CoreType::kPerformance ? "performance "
                                                                   : "efficiency ";
  const char* blocks = request.cache == Cache::kWhole   ? " as whole L3 caches"
                       : request.cores == Cores::kWhole ? " as whole cores"
                                                        : "";
  return absl::StrFormat("%d %s%sCPU%s%s from %s", request.cpu_count,
                         request.isolation == Isolation::kRequire ? "isolated " : "", type,
                         request.cpu_count == 1 ? "" : "s", blocks, Describe(request.group));
}

std::string Describe(std::span<const Request> requests) {
  return absl::StrJoin(requests, " and ",
                       [](std::string* out, const Request& request) { *out += Describe(request); });
}

std::string Listed(const CpuSet& cpus) { return cpus.empty() ? "none" : cpus.ToString(); }

template <typename... Args>
absl::Status Impossible(const Request& request, const absl::FormatSpec<Args...>& reason,
                        const Args&... args) {
  return absl::InvalidArgumentError(
      absl::StrFormat("cannot give %s: %s", Describe(request), absl::StrFormat(reason, args...)));
}

// The CPUs of its group that a request could ever get.
CpuSet Eligible(const Model& model, const Group& group, const Request& request) {
  const CpuSet cpus = group.grantable & CpusOfType(model, request.core_type);
  return request.isolation == Isolation::kRequire ? cpus & model.isolated : cpus;
}

// The caches, if the request wants whole ones, or else the cores that lie inside a set of CPUs.
struct BlocksInside {
  BlocksInside(const Model& model, const Request& request, const CpuSet& set) {
    for (const CpuSet& block : request.cache == Cache::kWhole ? model.caches : model.cores) {
      if (block.empty() || !set.Contains(block)) continue;
      ++stock[block.size()];
      cpus |= block;
    }
  }

  BlockStock stock;
  CpuSet cpus;
};

absl::Status CheckExact(const Model& model, const Group& group, const Request& request) {
  const CpuSet& cpus = *request.exact;
  if (cpus.size() != request.cpu_count) {
    return Impossible(request, "cpuset names %d CPUs but the request is for %d; make them agree",
                      cpus.size(), request.cpu_count);
  }
  if (request.spread != Spread::kNone) {
    return Impossible(request, "cpuset leaves nothing for spread: numa to choose; remove one");
  }
  if (!group.cpus.Contains(cpus)) {
    return Impossible(request, "CPUs %s are not among its online CPUs (%s); change cpuset",
                      (cpus - group.cpus).ToString(), group.cpus.ToString());
  }
  if (!model.grantable.Contains(cpus)) {
    return Impossible(request, "CPUs %s are reserved or kept for the shared pool; choose from %s",
                      (cpus - model.grantable).ToString(), Listed(group.grantable));
  }
  if (request.isolation == Isolation::kRequire && !model.isolated.Contains(cpus)) {
    return Impossible(request, "CPUs %s are not isolated; change cpuset or drop isolated: require",
                      (cpus - model.isolated).ToString());
  }
  if (const CpuSet other = cpus - CpusOfType(model, request.core_type); !other.empty()) {
    return Impossible(request, "CPUs %s are of another core type; change cpuset or drop coreType",
                      other.ToString());
  }
  if (const CpuSet part = PartsOf(model.caches, cpus);
      request.cache == Cache::kWhole && !part.empty()) {
    return Impossible(request,
                      "CPUs %s are only part of an L3 cache; change cpuset or use cache: any",
                      part.ToString());
  }
  if (request.cores == Cores::kAny && model.unit == Unit::kCpu) return absl::OkStatus();
  const CpuSet partial = PartsOf(model.cores, cpus);
  if (partial.empty()) return absl::OkStatus();
  return Impossible(request, "CPUs %s are only part of a core; name all threads of each core",
                    partial.ToString());
}

// Such as "4 or 6": the nearest counts that the blocks add up to. Empty if they add up to `count`.
std::string NearestSums(const BlocksInside& blocks, int count) {
  if (count > blocks.cpus.size()) return std::to_string(blocks.cpus.size());
  int above = count;
  int below = count;
  while (!CanAddUp(blocks.stock, above)) ++above;
  while (!CanAddUp(blocks.stock, below)) --below;
  if (above == below) return "";
  return below > 0 ? absl::StrFormat("%d or %d", below, above) : std::to_string(above);
}

absl::Status CheckWholeCores(const Model& model, const Group& group, const Request& request) {
  const BlocksInside cores(model, request, Eligible(model, group, request));
  if (request.cpu_count > cores.cpus.size()) {
    return Impossible(
        request,
        "its complete cores have only %d such CPUs (%s); request fewer, or do without whole cores",
        cores.cpus.size(), Listed(cores.cpus));
  }
  const std::string sums = NearestSums(cores, request.cpu_count);
  if (sums.empty()) return absl::OkStatus();
  return Impossible(request,
                    "cores there have up to %d threads; request %s CPUs, or do without whole cores",
                    cores.stock.begin()->first, sums);
}

absl::Status CheckWholeCaches(const Model& model, const Group& group, const Request& request) {
  const BlocksInside caches(model, request, Eligible(model, group, request));
  if (caches.cpus.empty()) {
    const bool wider_would_do =
        !BlocksInside(model, request, Eligible(model, model.groups[kMachineGroup], request))
             .cpus.empty();
    return Impossible(request,
                      "each of its caches reaches outside it, or has a CPU that is reserved, the "
                      "floor or of another kind; use %scache: any",
                      wider_would_do ? "the machine class, or " : "");
  }
  const std::string sums = NearestSums(caches, request.cpu_count);
  if (sums.empty()) return absl::OkStatus();
  return Impossible(request,
                    "its complete caches have up to %d CPUs each, and %d in all; request %s CPUs, "
                    "or use cache: any",
                    caches.stock.begin()->first, caches.cpus.size(), sums);
}

absl::Status CheckSize(const Model& model, int index, const Request& request) {
  const Group& group = model.groups[index];
  const Slots& slots = model.idle_slots.in_group[index];
  const bool picky =
      request.isolation == Isolation::kRequire || request.core_type != CoreType::kAny;
  const auto usable = !picky ? std::ssize(slots) : std::ranges::count_if(slots, [&](int i) {
    const Slot& slot = model.idle_slots.slots[i];
    return (request.isolation != Isolation::kRequire || slot.isolated == Isolated::kYes) &&
           (request.core_type == CoreType::kAny || slot.speed == request.core_type);
  });
  if (request.cpu_count <= usable * model.step) return absl::OkStatus();
  if (request.isolation == Isolation::kRequire && !group.grantable.Intersects(model.isolated)) {
    return Impossible(
        request,
        "it has no isolated CPUs to grant; boot the node with isolcpus, or use isolated: prefer");
  }
  if (request.core_type != CoreType::kAny &&
      !group.grantable.Intersects(CpusOfType(model, request.core_type))) {
    return Impossible(request,
                      "it has no cores of that type to grant; use coreType: any, or select devices "
                      "by numPerformanceCPUs");
  }
  return Impossible(request, "it can grant at most %d, out of CPUs %s; request fewer",
                    usable * model.step, Listed(Eligible(model, group, request)));
}

absl::Status CheckRequest(const Model& model, const Request& request) {
  const std::optional<int> index = model.Find(request.group);
  if (!index) return Impossible(request, "this machine has no such group with online CPUs");
  if (request.cpu_count < 1) return Impossible(request, "request at least %d", model.step);
  if (const int excess = request.cpu_count % model.step; excess != 0) {
    return Impossible(request, "this node grants whole cores, in steps of %d CPUs; request %d",
                      model.step, int64_t{request.cpu_count} - excess + model.step);
  }
  const Group& group = model.groups[*index];
  if (request.exact) return CheckExact(model, group, request);
  if (request.cache == Cache::kWhole) return CheckWholeCaches(model, group, request);
  absl::Status status = CheckSize(model, *index, request);
  if (!status.ok() || !NeedsBlocks(model, request)) return status;
  return CheckWholeCores(model, group, request);
}

std::string Shortage(const Model& model, std::span<const Holding> holdings,
                     const Request& request) {
  const int index = *model.Find(request.group);
  CpuSet free = Eligible(model, model.groups[index], request);
  for (const Holding& holding : holdings) free -= holding.cpus;
  if (request.exact) {
    const CpuSet held = *request.exact - free;
    if (held.empty()) return "the other requests do not fit beside it";
    return absl::StrFormat("CPUs %s are held by claims that cannot move away", held.ToString());
  }
  const char* blocks = request.cache == Cache::kWhole ? " in whole caches"
                       : request.cores == Cores::kWhole || model.unit == Unit::kCore
                           ? " in whole cores"
                           : "";
  if (*blocks != '\0') free = BlocksInside(model, request, free).cpus;
  const std::string supply =
      absl::StrFormat("it has %d free%s (%s)", free.size(), blocks, Listed(free));
  if (NeedsBlocks(model, request) || request.isolation == Isolation::kRequire ||
      request.core_type != CoreType::kAny) {
    return supply + ", and moving other claims does not make enough room";
  }
  return absl::StrFormat("%s, and room for at most %d even if other claims move", supply,
                         Headrooms(Board(model, holdings))[index] * model.step);
}

}  // namespace

absl::Status CheckRequests(const Model& model, std::span<const Request> requests) {
  CpuSet named;
  for (const Request& request : requests) {
    if (absl::Status status = CheckRequest(model, request); !status.ok()) return status;
    if (!request.exact) continue;
    if (named.Intersects(*request.exact)) {
      return Impossible(request,
                        "another request of the claim also names CPUs %s; give each its own cpuset",
                        (named & *request.exact).ToString());
    }
    named |= *request.exact;
  }
  return absl::OkStatus();
}

absl::Status NeverFits(std::span<const Request> requests) {
  return absl::InvalidArgumentError(absl::StrFormat(
      "cannot give %s: they do not fit together even on an idle machine; request fewer",
      Describe(requests)));
}

absl::Status NoRoom(const Model& model, std::span<const Holding> holdings,
                    std::span<const Request> requests, int failed) {
  std::string message = absl::StrFormat("cannot give %s: %s", Describe(requests[failed]),
                                        Shortage(model, holdings, requests[failed]));
  if (requests.size() > 1) message += "; in all, the claim needs " + Describe(requests);
  return absl::ResourceExhaustedError(message);
}

}  // namespace dra_cpu::allocator
