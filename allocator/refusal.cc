#include "allocator/refusal.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "allocator/board.h"
#include "allocator/headroom.h"
#include "allocator/whole_cores.h"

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
  return absl::StrFormat("%d %sCPU%s%s from %s", request.cpu_count,
                         request.isolation == Isolation::kRequire ? "isolated " : "",
                         request.cpu_count == 1 ? "" : "s",
                         request.cores == Cores::kWhole ? " as whole cores" : "",
                         Describe(request.group));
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
  return request.isolation == Isolation::kRequire ? group.grantable & model.isolated
                                                  : group.grantable;
}

// The complete cores that lie inside a set of CPUs.
struct CoresInside {
  CoresInside(const Model& model, const CpuSet& set) {
    for (const CompleteCore& core : model.complete_cores) {
      if (!std::ranges::all_of(core.cpus, [&](int cpu) { return set.Contains(cpu); })) continue;
      ++stock[static_cast<int>(core.cpus.size())];
      for (int cpu : core.cpus) cpus.Add(cpu);
    }
  }

  CoreStock stock;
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
  if (request.cores == Cores::kAny && model.unit == Unit::kCpu) return absl::OkStatus();
  const CpuSet partial = cpus - CoresInside(model, cpus).cpus;
  if (partial.empty()) return absl::OkStatus();
  return Impossible(request, "CPUs %s are only part of a core; name all threads of each core",
                    partial.ToString());
}

absl::Status CheckWholeCores(const Model& model, const Group& group, const Request& request) {
  const CoresInside cores(model, Eligible(model, group, request));
  if (request.cpu_count > cores.cpus.size()) {
    return Impossible(request,
                      "its complete cores have only %d such CPUs (%s); request fewer, or use "
                      "cores: any",
                      cores.cpus.size(), Listed(cores.cpus));
  }
  int above = request.cpu_count;
  int below = request.cpu_count;
  while (!CanAddUp(cores.stock, above)) ++above;
  while (!CanAddUp(cores.stock, below)) --below;
  if (above == below) return absl::OkStatus();
  return Impossible(
      request, "cores there have up to %d threads; request %s%d CPUs, or use cores: any",
      cores.stock.begin()->first, below > 0 ? absl::StrFormat("%d or ", below) : "", above);
}

absl::Status CheckSize(const Model& model, int index, const Request& request) {
  const Group& group = model.groups[index];
  const Slots& slots = model.idle_slots.in_group[index];
  auto usable = std::ssize(slots);
  if (request.isolation == Isolation::kRequire) {
    usable = std::ranges::count_if(
        slots, [&](int slot) { return model.idle_slots.slots[slot].isolated == Isolated::kYes; });
    if (usable == 0) {
      return Impossible(request,
                        "it has no isolated CPUs to grant; boot the node with isolcpus, or use "
                        "isolated: prefer");
    }
  }
  if (request.cpu_count <= usable * model.step) return absl::OkStatus();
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
  absl::Status status = CheckSize(model, *index, request);
  if (!status.ok() || !NeedsCoreSearch(model, request)) return status;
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
  const bool whole = request.cores == Cores::kWhole || model.unit == Unit::kCore;
  if (whole) free = CoresInside(model, free).cpus;
  const std::string supply = absl::StrFormat("it has %d free%s (%s)", free.size(),
                                             whole ? " in whole cores" : "", Listed(free));
  if (NeedsCoreSearch(model, request) || request.isolation == Isolation::kRequire) {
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
