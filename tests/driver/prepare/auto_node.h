#pragma once

#include <map>
#include <string>

#include "driver/api/pod_reader.h"
#include "tests/test_node/test_node.h"

namespace dra_cpu::testing {

// A node that makes automatic claims in the namespace `default`.
struct AutoNode : TestNode {
  static Config On() { return {.auto_claims = {.enabled = true, .namespaces = {"default"}}}; }

  explicit AutoNode(Config config = On(), Boot boot = Boot::kNow)
      : TestNode(kTwoSockets, std::move(config), boot) {}

  // Waits for the pod's tentative claims, so that a busy machine cannot make its containers late.
  void Arrive(const Json& pod, const std::string& name) {
    PutPod(pod);
    REQUIRE(Eventually([&] { return !AutoCpus(name).empty(); }));
  }

  // A pod with one container, both called `name`. Returns its cpuset.
  CpuSet Run(const std::string& name, int cpus) {
    Arrive(GuaranteedPod(name, {{name, std::to_string(cpus)}}), name);
    StartInPod(name, name, int64_t{1000} * cpus);
    return runtime.CpusOf(name);
  }

  bool HasCpus(const std::string& container, int count) {
    return Eventually([&] { return runtime.CpusOf(container).size() == count; });
  }

  // Whether the pod's condition comes to be that.
  bool ShowsPinned(const std::string& name, bool pinned) const {
    return Eventually([&] { return api::ReadPod(PodObject(name)).shown_pinned == pinned; });
  }
};

}  // namespace dra_cpu::testing
