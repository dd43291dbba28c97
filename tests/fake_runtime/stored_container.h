#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "proto/nri.pb.h"
#include "tests/fake_runtime/fake_runtime.h"

namespace dra_cpu::testing {

nri::PodSandbox PodMessage(const FakePod& pod);

// What the kubelet makes of a request and a limit.
nri::LinuxCpu CpuMessage(int64_t request_millis, int64_t limit_millis);

// One container of a FakeRuntime: its stored spec and, from its start, its cgroup.
class StoredContainer {
 public:
  enum class State { kCreating, kCreated, kStarting, kRunning, kStopped };

  StoredContainer(FakeContainer spec, const FakeRuntimeOptions& options);

  State state() const { return state_; }
  void set_state(State state);

  void Adjust(const nri::ContainerAdjustment& adjustment);
  void Update(const nri::LinuxCpu& changes);  // A plugin's, which can be lost.
  bool CountUpdate();                         // Returns false if it is to fail.
  void Apply(const nri::LinuxCpu& changes);
  void FailUpdates(int count) { updates_to_fail_ = count; }
  void SetCgroupCpus(const CpuSet& cpus);

  const FakePod& pod() const { return spec_.pod; }
  nri::Container ToMessage() const;
  ContainerView View() const;

 private:
  CpuSet EffectiveCpus() const;
  std::filesystem::path CgroupFolder() const;
  void WriteCgroup() const;

  const FakeRuntimeOptions& options_;
  FakeContainer spec_;
  State state_ = State::kCreating;
  nri::LinuxCpu stored_;
  std::optional<nri::LinuxCpu> cgroup_;
  int updates_ = 0;
  int updates_to_fail_ = 0;
};

}  // namespace dra_cpu::testing
