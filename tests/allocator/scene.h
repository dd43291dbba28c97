// Short ways to say who holds what on a machine, and to ask for more.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "allocator/allocator.h"
#include "tests/support/checks.h"
#include "tests/support/machines.h"

namespace dra_cpu::allocator {

using Catch::Contains;
using testing::Cpus;
using testing::MakeMachine;
using testing::Must;

inline constexpr GroupId kWholeMachine;
constexpr GroupId OnSocket(int id) { return {Level::kSocket, id}; }
constexpr GroupId OnNode(int id) { return {Level::kNuma, id}; }

std::vector<CpuSet> CpuSets(std::initializer_list<std::string_view> cpulists);

// Single-threaded cores under one cache, in sockets and nodes that need not nest.
Machine Irregular(std::initializer_list<std::string_view> sockets,
                  std::initializer_list<std::string_view> nodes);

// CPUs 0-3 are two fast cores of two threads, and 4-8 five slow cores of one.
Machine Hybrid();

Machine WithOffline(Machine machine, const CpuSet& cpus);

struct Scene {
  explicit Scene(const Machine& machine, std::string_view reserved = "", Unit unit = Unit::kCpu);
  explicit Scene(const testing::Shape& shape, std::string_view reserved = "",
                 Unit unit = Unit::kCpu);

  void Hold(GroupId group, std::string_view cpus, std::string_view preferred = "");
  void Fix(GroupId group, std::string_view cpus);

  Plan Place(const std::vector<Request>& requests) const;

  // The cpulist granted. Fails the test if anything moves.
  std::string Grant(const Request& request) const;

  // The message of a refusal. Fails the test unless it is ResourceExhausted, or InvalidArgument.
  std::string NotNow(const std::vector<Request>& requests) const;
  std::string Never(const std::vector<Request>& requests) const;

  Capacity CapacityOf(GroupId group) const;
  Repair Mend() const { return allocator.Mend(holdings); }

  Allocator allocator;
  std::vector<Holding> holdings;
};

// Such as "0:4-5 2:8", for holdings 0 and 2.
std::string Spelled(const std::vector<Move>& moves);

}  // namespace dra_cpu::allocator
