#include "driver/enforce/host/power.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "driver/base/status.h"

namespace dra_cpu::host {
namespace {

constexpr std::string_view kLatencyFile = "power/pm_qos_resume_latency_us";
constexpr std::string_view kGovernorFile = "cpufreq/scaling_governor";
constexpr std::string_view kPreferenceFile = "cpufreq/energy_performance_preference";

std::filesystem::path CpuFolder(const std::filesystem::path& host_root, int cpu) {
  return host_root / absl::StrFormat("sys/devices/system/cpu/cpu%d", cpu);
}

// Each file with its wanted value, or "". The governor comes before the preference, which the
// kernel ties to it.
std::array<std::pair<std::string_view, std::string>, 3> ValuesOf(const model::Tuning& tuning) {
  std::string latency;
  // To the kernel, 0 is no limit and n/a is no idle state.
  if (const auto micros = tuning.idle_latency_micros) {
    latency = *micros == 0 ? "n/a" : std::to_string(*micros);
  }
  return {{{kLatencyFile, latency},
           {kGovernorFile, tuning.governor},
           {kPreferenceFile, tuning.energy_preference}}};
}

bool SetsFrequency(const model::Tuning& tuning) {
  return !tuning.governor.empty() || !tuning.energy_preference.empty();
}

absl::Status CheckOffered(const std::filesystem::path& list, const std::string& parameter,
                          const std::string& value, std::string_view feature) {
  if (value.empty()) return absl::OkStatus();
  const absl::StatusOr<std::string> offered = ReadSetting(list);
  if (!offered.ok()) {
    return Invalid(
        "`%s` needs %s, which this node's kernel lacks; remove it, or choose another node",
        parameter, feature);
  }
  const std::set<std::string> words = absl::StrSplit(*offered, ' ');
  if (words.contains(value)) return absl::OkStatus();
  return Invalid("this node's kernel has no `%s: %s`; use one of: %s", parameter, value, *offered);
}

// One policy may govern several CPUs.
absl::Status CheckOwnPolicy(const std::filesystem::path& folder, const model::Tuning& tuning,
                            const Wanted& wanted) {
  if (!SetsFrequency(tuning)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string related, ReadSetting(folder / "cpufreq/related_cpus"));
  for (const std::string& id : std::vector<std::string>(absl::StrSplit(related, ' '))) {
    int cpu = 0;
    if (!absl::SimpleAtoi(id, &cpu) || !wanted.machine.online.Contains(cpu)) continue;
    if (const auto other = wanted.by_cpu.find(cpu);
        other == wanted.by_cpu.end() || other->second != tuning) {
      return Invalid("its frequency policy also governs CPU %d; claim all of CPUs %s", cpu,
                     related);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckPowerSettings(const std::filesystem::path& host_root, int cpu,
                                const model::Tuning& tuning) {
  const std::filesystem::path folder = CpuFolder(host_root, cpu);
  if (tuning.idle_latency_micros &&
      (!ReadSetting(folder / kLatencyFile).ok() ||
       ReadSetting(folder.parent_path() / "cpuidle/current_driver").value_or("none") == "none")) {
    return Invalid(
        "`idleLatencyMicros` needs a cpuidle driver, which this node's kernel lacks; remove it, or "
        "choose another node");
  }
  if (tuning.governor == "performance" && !tuning.energy_preference.empty() &&
      tuning.energy_preference != "performance") {
    return Invalid("`governor: performance` allows no other `energyPreference`; remove one");
  }
  RETURN_IF_ERROR(CheckOffered(folder / "cpufreq/scaling_available_governors", "governor",
                               tuning.governor, "a cpufreq driver"));
  // Under this governor, which may be another claim's, amd-pstate offers nothing else.
  if (ReadSetting(folder / kGovernorFile).value_or("") == "performance" &&
      ReadSetting(folder / kPreferenceFile).ok()) {
    return absl::OkStatus();
  }
  return CheckOffered(folder / "cpufreq/energy_performance_available_preferences",
                      "energyPreference", tuning.energy_preference,
                      "intel_pstate or amd-pstate in active mode");
}

bool Power::HasWork(const Wanted& wanted) const {
  return std::ranges::any_of(wanted.by_cpu, [](const auto& one) {
    return one.second.idle_latency_micros || SetsFrequency(one.second);
  });
}

model::Findings Power::Apply(const Wanted& wanted) {
  // All are recorded before any is changed, as CPUs of one policy share their files. A governor
  // changes the preference too.
  Json entries = journal().entries();
  for (const auto& [cpu, tuning] : wanted.by_cpu) {
    for (const auto& [file, value] : ValuesOf(tuning)) {
      const bool changes = !value.empty() || (file == kPreferenceFile && SetsFrequency(tuning));
      if (!changes || At(entries, std::to_string(cpu)).contains(file)) continue;
      const auto original = ReadSetting(CpuFolder(host().paths.host_root, cpu) / file);
      if (original.ok()) entries[std::to_string(cpu)][file] = *original;
    }
  }
  const absl::Status stored = journal().Store(entries);

  std::map<std::string, CpuSet> cpus_by_fault;
  Json kept = entries;
  for (const auto& entry : entries.items()) {
    int cpu = 0;
    if (!absl::SimpleAtoi(entry.key(), &cpu)) continue;
    const bool claimed = wanted.by_cpu.contains(cpu);
    const absl::Status tuned = claimed && !stored.ok() ? stored : Tune(cpu, wanted);
    if (!tuned.ok()) cpus_by_fault[Message(tuned)].Add(cpu);
    if (tuned.ok() && !claimed) kept.erase(entry.key());
  }
  if (stored.ok()) journal().Store(std::move(kept)).IgnoreError();  // The next pass does the same.

  model::Findings findings;
  for (const auto& [fault, cpus] : cpus_by_fault) {
    findings.push_back(
        wanted.NotTuned(cpus, absl::StrFormat("cannot change the power settings of CPUs %s: %s",
                                              cpus.ToString(), fault)));
  }
  return findings;
}

// Gives each recorded file its wanted value, or else its original.
absl::Status Power::Tune(int cpu, const Wanted& wanted) {
  const std::filesystem::path folder = CpuFolder(host().paths.host_root, cpu);
  model::Tuning tuning = wanted.by_cpu.contains(cpu) ? wanted.by_cpu.at(cpu) : model::Tuning();
  absl::Status status = CheckOwnPolicy(folder, tuning, wanted);
  if (!status.ok()) tuning = {.idle_latency_micros = tuning.idle_latency_micros};
  for (const auto& [file, asked] : ValuesOf(tuning)) {
    const std::string original = TextAt(journal().entries(), std::to_string(cpu), file);
    const bool left_to_governor = file == kPreferenceFile && asked.empty() && SetsFrequency(tuning);
    if (original.empty() || left_to_governor) continue;
    const std::string& value = asked.empty() ? original : asked;
    if (ReadSetting(folder / file).value_or("") == value) continue;
    status.Update(WriteSetting(host().disk, folder / file, value));
  }
  return status;
}

}  // namespace dra_cpu::host
