// Which nodes a pod may use at all, whatever they have free.
#pragma once

#include <string>

#include "driver/base/json.h"

namespace dra_cpu::cluster {

// Whether a core/v1 NodeSelector picks the node. A null one picks every node.
bool SelectsNode(const Json& selector, const Json& node);

// What keeps the pod off the node, such as "the pod's nodeSelector"; empty if nothing does. It
// judges nodeSelector, required node affinity, cordons and taints, but nothing about other pods.
std::string WhatRulesOut(const Json& pod, const Json& node);

}  // namespace dra_cpu::cluster
