// Every kind of fault that the daemon must survive by itself.
#pragma once

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {

// What a call from the kubelet meets while a fault lasts.
enum class Calls { kReturn, kWait, kFindNoDaemon };

struct NodeFault {
  std::string name;
  std::function<void()> begin;
  std::function<void()> end = [] {};
  Calls calls = Calls::kReturn;
};

// They act on `node` and draw from `random`. Some act on its running container `victim`.
std::vector<NodeFault> FaultsOf(TestNode& node, const std::string& victim, std::mt19937& random);

}  // namespace dra_cpu::testing
