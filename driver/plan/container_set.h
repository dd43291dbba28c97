#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "driver/plan/container.h"

namespace dra_cpu::plan {

// The node's containers, as the runtime's events and lists describe them. Any of those may be the
// first to mention a container, and may come late.
class ContainerSet {
 public:
  // Adds the container. Of one that is known, it only moves the phase forward: a stopped container
  // stays until it is removed, so that late news cannot revive it.
  Container& Advance(Container container);

  // The same, but it also takes the runtime's word for the stored resources.
  Container& Refresh(Container container);

  void Remove(std::string_view id);
  void RemoveSandbox(std::string_view sandbox_id);
  bool KeepOnly(const std::set<std::string>& ids);  // Returns whether any went.

  Container* Find(std::string_view id);  // Null if it is unknown.
  std::vector<Container*> Live();        // Those that have not stopped.

 private:
  std::map<std::string, Container, std::less<>> by_id_;
};

}  // namespace dra_cpu::plan
