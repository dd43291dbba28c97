#include "tests/fake_runtime/stored_container.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "driver/base/disk.h"

namespace dra_cpu::testing {
namespace {

constexpr int64_t kQuotaPerMilli = 100;
constexpr char kEffective[] = "cpuset.cpus.effective";

std::string CgroupPathOf(const FakeContainer& spec) {
  return (spec.pod.best_effort ? "kubepods/besteffort/" : "kubepods/") + spec.pod.uid + "/" +
         spec.id;
}

}  // namespace

nri::PodSandbox PodMessage(const FakePod& pod) {
  nri::PodSandbox message;
  message.set_id("sandbox-" + pod.uid);
  message.set_name(pod.name);
  message.set_name_space(pod.name_space);
  message.set_uid(pod.uid);
  message.set_runtime_handler(pod.runtime_handler);
  return message;
}

nri::LinuxCpu CpuMessage(int64_t request_millis, int64_t limit_millis) {
  nri::LinuxCpu cpu;
  cpu.mutable_shares()->set_value(std::clamp<int64_t>(request_millis * 1024 / 1000, 2, 262144));
  cpu.mutable_period()->set_value(1000 * kQuotaPerMilli);
  if (limit_millis > 0) cpu.mutable_quota()->set_value(limit_millis * kQuotaPerMilli);
  if (limit_millis < 0) cpu.mutable_quota()->set_value(-1);
  return cpu;
}

StoredContainer::StoredContainer(FakeContainer spec, const FakeRuntimeOptions& options)
    : options_(options),
      spec_(std::move(spec)),
      stored_(CpuMessage(spec_.request_millis, spec_.limit_millis)) {
  stored_.set_cpus(spec_.cpus);
}

void StoredContainer::set_state(State state) {
  state_ = state;
  if (state == State::kStarting) cgroup_ = stored_;
  if (cgroup_ && state != State::kRunning) WriteCgroup();
}

void StoredContainer::Adjust(const nri::ContainerAdjustment& adjustment) {
  for (const nri::KeyValue& variable : adjustment.env()) {
    const bool remove = variable.key().starts_with('-');
    const std::string prefix = variable.key().substr(remove ? 1 : 0) + "=";
    std::erase_if(spec_.env, [&](const std::string& set) { return set.starts_with(prefix); });
    if (!remove) spec_.env.push_back(prefix + variable.value());
  }
  for (const nri::KeyValue& annotation : adjustment.annotations()) {
    spec_.annotations[annotation.key()] = annotation.value();
  }
  for (const nri::Mount& mount : adjustment.mounts()) {
    if (mount.destination().starts_with('-')) {
      spec_.mounts.erase(mount.destination().substr(1));
      continue;
    }
    spec_.mounts[mount.destination()] = {mount.source(),
                                         {mount.options().begin(), mount.options().end()}};
  }
  Apply(adjustment.linux().resources().cpu());
}

void StoredContainer::Update(const nri::LinuxCpu& changes) {
  if (CountUpdate() && state_ != State::kCreating) Apply(changes);
}

bool StoredContainer::CountUpdate() {
  ++updates_;
  return std::exchange(updates_to_fail_, std::max(updates_to_fail_ - 1, 0)) == 0;
}

void StoredContainer::Apply(const nri::LinuxCpu& changes) {
  stored_.MergeFrom(changes);
  if (state_ != State::kRunning) return;
  cgroup_ = stored_;
  WriteCgroup();
}

void StoredContainer::SetCgroupCpus(const CpuSet& cpus) {
  cgroup_.value().set_cpus(cpus.ToString());
  WriteCgroup();
}

nri::Container StoredContainer::ToMessage() const {
  nri::Container message;
  message.set_id(spec_.id);
  message.set_name(spec_.id);
  message.set_pod_sandbox_id("sandbox-" + spec_.pod.uid);
  if (state_ == State::kRunning) {
    message.set_state(nri::CONTAINER_RUNNING);
  } else if (state_ == State::kCreated || state_ == State::kStarting) {
    message.set_state(nri::CONTAINER_CREATED);
  }
  for (const std::string& variable : spec_.env) message.add_env(variable);
  for (const auto& [key, value] : spec_.annotations) {
    nri::KeyValue& annotation = *message.add_annotations();
    annotation.set_key(key);
    annotation.set_value(value);
  }
  for (const auto& [destination, mount] : spec_.mounts) {
    nri::Mount& added = *message.add_mounts();
    added.set_destination(destination);
    added.set_source(mount.source);
    for (const std::string& option : mount.options) added.add_options(option);
  }
  message.mutable_linux()->set_cgroups_path("/" + CgroupPathOf(spec_));
  *message.mutable_linux()->mutable_resources()->mutable_cpu() = stored_;
  return message;
}

ContainerView StoredContainer::View() const {
  const nri::LinuxCpu& cpu = cgroup_ ? *cgroup_ : stored_;
  // The driver may have written the file, in place.
  const std::string written =
      options_.host_root.empty() ? "" : ReadFile(CgroupFolder() / kEffective, 1 << 20).value_or("");
  ContainerView view{.cpus = written.empty()
                                 ? EffectiveCpus()
                                 : CpuSet::Parse(written.substr(0, written.find('\n'))).value(),
                     .stored_cpus = stored_.cpus(),
                     .mems = cpu.mems(),
                     .limit_millis = std::max<int64_t>(cpu.quota().value(), 0) / kQuotaPerMilli,
                     .mounts = spec_.mounts,
                     .updates = updates_};
  for (const std::string& variable : spec_.env) {
    const size_t equals = variable.find('=');
    view.env[variable.substr(0, equals)] = variable.substr(equals + 1);
  }
  return view;
}

CpuSet StoredContainer::EffectiveCpus() const {
  const std::string& cpus = (cgroup_ ? *cgroup_ : stored_).cpus();
  return cpus.empty() ? options_.cpus : CpuSet::Parse(cpus).value();
}

std::filesystem::path StoredContainer::CgroupFolder() const {
  return options_.host_root / "sys/fs/cgroup" / CgroupPathOf(spec_);
}

void StoredContainer::WriteCgroup() const {
  if (options_.host_root.empty()) return;
  const std::filesystem::path folder = CgroupFolder();
  if (const auto quota = folder.parent_path() / "cpu.max";
      spec_.pod.limit_millis > 0 && !exists(quota)) {
    Disk()
        .Replace(quota, std::to_string(spec_.pod.limit_millis * kQuotaPerMilli) + " 100000\n")
        .IgnoreError();
  }
  const absl::Status status =
      state_ == State::kStopped
          ? Disk().Remove(folder)
          : Disk().Replace(folder / kEffective, EffectiveCpus().ToString() + "\n");
  if (!status.ok()) throw std::runtime_error(status.ToString());
  std::error_code exists_or_gone;
  if (options_.writable_cgroups)
    std::filesystem::create_symlink(kEffective, folder / "cpuset.cpus", exists_or_gone);
}

}  // namespace dra_cpu::testing
