#include "driver/runtime/nri/messages.h"

#include <algorithm>
#include <string_view>

#include "driver/plan/creation.h"

namespace dra_cpu::nri {
namespace {

using plan::Phase;

Phase PhaseOf(ContainerState state) {
  if (state == CONTAINER_RUNNING || state == CONTAINER_PAUSED) return Phase::kRunning;
  return state == CONTAINER_STOPPED ? Phase::kStopped : Phase::kCreated;
}

void AddPair(google::protobuf::RepeatedPtrField<KeyValue>& pairs, std::string_view key,
             const std::string& value) {
  KeyValue& pair = *pairs.Add();
  pair.set_key(std::string(key));
  pair.set_value(value);
}

void WriteResources(const plan::Resources& resources, LinuxResources& out) {
  LinuxCpu& cpu = *out.mutable_cpu();
  cpu.set_cpus(resources.cpus.ToString());
  cpu.set_mems(resources.mems.ToString());
  if (resources.unlimited) cpu.mutable_quota()->set_value(-1);
  if (resources.quota_micros > 0) cpu.mutable_quota()->set_value(resources.quota_micros);
}

void WriteLiveMount(const std::string& folder, Mount& out) {
  out.set_destination(std::string(plan::kLiveMountPoint));
  out.set_type("bind");
  out.set_source(folder);
  for (const char* option : {"bind", "ro", "nosuid", "nodev", "noexec"}) out.add_options(option);
}

}  // namespace

plan::Container ReadContainer(const Container& message) {
  const LinuxResources& resources = message.linux().resources();
  plan::Container container{
      .id = message.id(),
      .sandbox_id = message.pod_sandbox_id(),
      .name = message.name(),
      .cgroups_path = message.linux().cgroups_path(),
      .phase = PhaseOf(message.state()),
      .shares_millis = plan::MillisOfShares(resources.cpu().shares().value()),
      .limit_millis =
          plan::MillisOfQuota(resources.cpu().quota().value(), resources.cpu().period().value()),
      .quota_period_micros = static_cast<int64_t>(resources.cpu().period().value()),
      .stored = Overlay({.unlimited = true}, resources)};
  for (const std::string& variable : message.env()) container.ReadVariable(variable);
  for (const KeyValue& pair : message.annotations()) {
    container.ReadAnnotation(pair.key(), pair.value());
  }
  for (const Mount& mount : message.mounts()) {
    container.ReadMount(mount.destination(), mount.source());
  }
  return container;
}

void ReadPod(const PodSandbox& message, plan::Container& container) {
  container.pod = {
      .name_space = message.name_space(), .name = message.name(), .uid = message.uid()};
  container.ReadRuntime(message.runtime_handler());
}

// An unreadable cpulist becomes the empty set.
plan::Resources Overlay(plan::Resources resources, const LinuxResources& changes) {
  const LinuxCpu& cpu = changes.cpu();
  if (!cpu.cpus().empty()) resources.cpus = CpuSet::Parse(cpu.cpus()).value_or(CpuSet());
  if (!cpu.mems().empty()) resources.mems = CpuSet::Parse(cpu.mems()).value_or(CpuSet());
  if (cpu.quota().value() != 0) resources.unlimited = cpu.quota().value() < 0;
  return resources;
}

std::span<const plan::Update> WriteUpdates(
    std::span<const plan::Update> updates,
    google::protobuf::RepeatedPtrField<ContainerUpdate>& out) {
  // A runtime closes the connection when about 1 MiB is queued.
  constexpr size_t kMaxBytes = 900'000;
  constexpr size_t kTagBytes = 4;
  size_t bytes = 0;
  size_t written = 0;
  for (const plan::Update& update : updates) {
    ContainerUpdate message;
    message.set_container_id(update.container_id);
    message.set_ignore_failure(true);  // Trouble with one container must not fail another's event.
    WriteResources(update.resources, *message.mutable_linux()->mutable_resources());
    bytes += message.ByteSizeLong() + kTagBytes;
    if (bytes > kMaxBytes) break;
    out.Add(std::move(message));
    ++written;
  }
  return updates.first(written);
}

void WriteAdjustment(const plan::ContainerPlan& plan, const Container& container,
                     ContainerAdjustment& out) {
  plan::Resources resources = plan.wanted.resources;
  resources.unlimited &= plan.container.limit_millis > 0;
  // Kata gives its VM a CPU for each in the cpuset, so the pool is set on the pod's cgroup alone.
  if (plan.container.sandboxed && !plan.wanted.split.shared.empty())
    resources.cpus = plan.wanted.split.exclusive;
  WriteResources(resources, *out.mutable_linux()->mutable_resources());
  if (plan.container.mode.own_cpus.value_or(CpuSet()).empty()) {
    AddPair(*out.mutable_annotations(), plan::kAssignedAnnotation, "true");
  }
  if (plan.held.empty()) return;

  const std::map<std::string, std::string> variables = plan::DecideVariables(plan);
  for (const auto& [name, value] : variables) AddPair(*out.mutable_env(), name, value);
  const std::string shared = plan::kSharedCpusetVariable;
  if (!variables.contains(shared) &&
      std::ranges::any_of(container.env(),
                          [&](const std::string& set) { return set.starts_with(shared + "="); })) {
    AddPair(*out.mutable_env(), "-" + shared, "");
  }
  const plan::Mode& mode = plan.container.mode;
  AddPair(*out.mutable_annotations(), plan::kCpusAnnotation,
          mode.mixed.value_or(false) ? "mixed" : "exclusive");
  if (mode.automatic) AddPair(*out.mutable_annotations(), plan::kAutomaticAnnotation, "true");
  if (mode.narrowed_memory) {
    AddPair(*out.mutable_annotations(), plan::kMemoryAnnotation, "local");
  }
  for (const auto& [key, millis] :
       {std::pair(plan::kLimitAnnotation, plan.container.limit_millis),
        std::pair(plan::kPodLimitAnnotation, plan.container.pod_limit_millis)}) {
    if (millis > 0) AddPair(*out.mutable_annotations(), key, std::to_string(millis));
  }
  if (!plan.container.live_folder.empty()) {
    WriteLiveMount(plan.container.live_folder, *out.add_mounts());
  }
}

}  // namespace dra_cpu::nri
