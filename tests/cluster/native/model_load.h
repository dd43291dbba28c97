// Pods that come to a ModelNode through the real scheduler, and what becomes of their claims.
#pragma once

#include <map>
#include <random>
#include <string>
#include <vector>

#include "tests/cluster/native/model_node.h"

namespace dra_cpu::e2e {

// What became of one pod.
struct Arrival {
  std::string name;
  std::string device;  // The CPU device that it was allocated. Empty if it fits nowhere.
  CpuSet cpus;         // As prepared.
  std::string refusal;
};

// The namespace must have no other pods or claims.
class ModelLoad {
 public:
  ModelLoad(const Namespace& space, ModelNode& node) : space_(space), node_(node) {}

  // Creates a pod for each claim, all at once, and names both. The claims are prepared only when
  // the scheduler has judged every pod, so it gets no help from capacity published in between.
  std::vector<Arrival> Arrive(std::vector<Claim> claims);
  Arrival ArriveAlone(const Request& request) { return Arrive({{.requests = {request}}}).front(); }

  void End(const std::string& name);

  // Ends every pod. The node's slices follow a moment later.
  void Clear();

  // How often the daemon has moved a claim since it started.
  int Moves() const;

  // The names of the node's CPU devices of one level, as they are published now.
  Words Published(const std::string& level) const;

 private:
  // The claims by name, once each is allocated or its pod is known to fit nowhere.
  std::map<std::string, Json> AwaitVerdicts() const;

  const Namespace& space_;
  ModelNode& node_;
  int arrivals_ = 0;
  std::vector<Json> prepared_;
};

// Claims of 1 to `largest` CPUs that add up to `cpus`. The three levels are equally likely.
std::vector<Claim> RandomClaims(std::mt19937& random, int cpus, int largest, int percent_fixed);

}  // namespace dra_cpu::e2e
