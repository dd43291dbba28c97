#include "driver/runtime/messages.h"

#include <algorithm>
#include <string_view>

#include "driver/base/names.h"
#include "driver/runtime/decisions.h"

namespace dra_cpu::runtime {
namespace {

constexpr char kCpusAnnotation[] = "dra.cpu/cpus";      // "exclusive" or "mixed".
constexpr char kMemoryAnnotation[] = "dra.cpu/memory";  // "local".
constexpr char kLiveMountPoint[] = "/run/dra-cpu";

// The inverse of the kubelet's conversion, which rounds down and gives 2 shares for no request.
int64_t RequestMillis(const nri::LinuxCpu& cpu) {
  const auto shares = static_cast<int64_t>(std::min<uint64_t>(cpu.shares().value(), 1 << 30));
  return shares <= 2 ? 0 : (shares * 1000 + 1023) / 1024;
}

int64_t LimitMillis(const nri::LinuxCpu& cpu) {
  constexpr uint64_t kDefaultPeriod = 100'000;
  const uint64_t quota = std::clamp<int64_t>(cpu.quota().value(), 0, int64_t{1} << 50);
  const uint64_t period = cpu.period().value();
  return static_cast<int64_t>(quota * 1000 / (period > 0 ? period : kDefaultPeriod));
}

Phase PhaseOf(nri::ContainerState state) {
  if (state == nri::CONTAINER_RUNNING || state == nri::CONTAINER_PAUSED) return Phase::kRunning;
  return state == nri::CONTAINER_STOPPED ? Phase::kStopped : Phase::kCreated;
}

void ReadVariable(std::string_view variable, Container& container) {
  const size_t equals = variable.find('=');
  if (equals == std::string_view::npos) return;
  const std::string_view name = variable.substr(0, equals);
  if (name.starts_with(kTokenVariablePrefix)) {
    container.tokens.emplace_back(variable.substr(equals + 1));
  } else if (name.starts_with(kClaimVariablePrefix)) {
    container.named_claim_uids.emplace_back(name.substr(sizeof kClaimVariablePrefix - 1));
  }
}

void AddPair(google::protobuf::RepeatedPtrField<nri::KeyValue>& pairs, const std::string& key,
             const std::string& value) {
  nri::KeyValue& pair = *pairs.Add();
  pair.set_key(key);
  pair.set_value(value);
}

void WriteResources(const ResourceUpdate& update, nri::LinuxResources& out) {
  nri::LinuxCpu& cpu = *out.mutable_cpu();
  cpu.set_cpus(update.cpus);
  if (!update.mems.empty()) cpu.set_mems(update.mems);
  if (update.unlimited) cpu.mutable_quota()->set_value(-1);
}

// The runtime could not make a mount point in such a volume, and would fail the container's start.
bool IsReadOnlyRun(const nri::Mount& mount) {
  std::string_view destination = mount.destination();
  while (destination.ends_with('/')) destination.remove_suffix(1);
  return (destination == "/run" || destination == "/var/run") &&
         std::ranges::any_of(mount.options(), [](const std::string& option) {
           return option == "ro" || option == "rro";
         });
}

void WriteLiveMount(const std::filesystem::path& folder, nri::Mount& out) {
  out.set_destination(kLiveMountPoint);
  out.set_type("bind");
  out.set_source(folder.native());
  for (const char* option : {"bind", "ro", "nosuid", "nodev", "noexec"}) out.add_options(option);
}

}  // namespace

Container ReadContainer(const nri::Container& message, CpulistCache& cpulists) {
  const nri::LinuxResources& resources = message.linux().resources();
  Container container{.id = message.id(),
                      .sandbox_id = message.pod_sandbox_id(),
                      .name = message.name(),
                      .cgroups_path = message.linux().cgroups_path(),
                      .phase = PhaseOf(message.state()),
                      .request_millis = RequestMillis(resources.cpu()),
                      .limit_millis = LimitMillis(resources.cpu()),
                      .stored = Overlay({.unlimited = true}, resources, cpulists)};
  for (const std::string& variable : message.env()) ReadVariable(variable, container);
  for (const nri::KeyValue& annotation : message.annotations()) {
    if (annotation.key() == kCpusAnnotation) container.marks.mixed = annotation.value() == "mixed";
    if (annotation.key() == kMemoryAnnotation) container.marks.narrowed_memory = true;
  }
  return container;
}

Pod ReadPod(const nri::PodSandbox& message) {
  return {.ref = {.name_space = message.name_space(), .name = message.name(), .uid = message.uid()},
          .limit_millis = LimitMillis(message.linux().pod_resources().cpu())};
}

Resources Overlay(Resources resources, const nri::LinuxResources& changes, CpulistCache& cpulists) {
  const nri::LinuxCpu& cpu = changes.cpu();
  if (!cpu.cpus().empty()) resources.cpus = cpulists.Parse(cpu.cpus());
  if (!cpu.mems().empty()) resources.mems = *cpulists.Parse(cpu.mems());
  if (cpu.quota().value() != 0) resources.unlimited = cpu.quota().value() < 0;
  return resources;
}

void WriteUpdates(const std::vector<ResourceUpdate>& updates,
                  google::protobuf::RepeatedPtrField<nri::ContainerUpdate>& out) {
  for (const ResourceUpdate& update : updates) {
    nri::ContainerUpdate& message = *out.Add();
    message.set_container_id(update.container_id);
    message.set_ignore_failure(true);  // Trouble with one container must not fail another's event.
    WriteResources(update, *message.mutable_linux()->mutable_resources());
  }
}

void WriteAdjustment(const Adjustment& adjustment, const nri::Container& container,
                     nri::ContainerAdjustment& out) {
  const bool has_quota = container.linux().resources().cpu().quota().value() > 0;
  WriteResources({.cpus = adjustment.resources.cpus->ToString(),
                  .mems = adjustment.resources.mems.ToString(),
                  .unlimited = adjustment.resources.unlimited && has_quota},
                 *out.mutable_linux()->mutable_resources());
  if (adjustment.variables.empty()) return;

  for (const auto& [name, value] : adjustment.variables) AddPair(*out.mutable_env(), name, value);
  const std::string shared = kSharedCpusetVariable;
  if (!adjustment.variables.contains(shared) &&
      std::ranges::any_of(container.env(),
                          [&](const std::string& set) { return set.starts_with(shared + "="); })) {
    AddPair(*out.mutable_env(), "-" + shared, "");
  }
  AddPair(*out.mutable_annotations(), kCpusAnnotation,
          adjustment.marks.mixed.value_or(false) ? "mixed" : "exclusive");
  if (adjustment.marks.narrowed_memory) {
    AddPair(*out.mutable_annotations(), kMemoryAnnotation, "local");
  }
  if (!adjustment.live_folder.empty() && std::ranges::none_of(container.mounts(), IsReadOnlyRun)) {
    WriteLiveMount(adjustment.live_folder, *out.add_mounts());
  }
}

}  // namespace dra_cpu::runtime
