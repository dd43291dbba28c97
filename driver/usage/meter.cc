#include "driver/usage/meter.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "topology/numa.h"

namespace dra_cpu::usage {
namespace {

model::Finding Disturbance(const model::Claim& claim) {
  const bool quiet = std::ranges::all_of(
      claim.grants, [](const model::Grant& grant) { return grant.options.tuning.quiet; });
  return {
      .reason = model::Reason::kDisturbed,
      .claims = {claim.ref.uid},
      .cause = absl::StrFormat("other tasks, interrupts or the hypervisor have taken over 5%% of "
                               "the busy CPUs %s of claim %s for a minute",
                               claim.cpus().ToString(), claim.ref.ToString()),
      .fix = quiet ? "it is quiet already, so look for steal, and for what is bound to them"
                   : "to keep the host off them, set `quiet: true` in its cpuConfig"};
}

}  // namespace

std::map<std::string, Meter::Subject> Meter::SubjectsOf(const plan::NodePlan& plan) {
  std::map<std::string, Subject> subjects;
  for (const auto& [uid, claim] : plan.snapshot->ledger) {
    if (claim->tentative) continue;
    Subject& subject = subjects[uid] = {claim->cpus() & plan.snapshot->layout->machine.online};
    if (plan.complete) subject.holders.emplace();
  }
  for (const plan::ContainerPlan& one : plan.containers) {
    if (!one.running()) continue;
    for (const plan::HeldGrant& held : one.held) {
      const auto found = subjects.find(held.claim->ref.uid);
      if (found == subjects.end()) continue;
      Subject& subject = found->second;
      if (one.container.sandboxed) subject.holders.reset();  // Its cgroup counts nothing.
      if (!subject.holders) continue;
      (*subject.holders)[one.container.id] = {one.container.cgroups_path,
                                              subject.cpus.Contains(one.cpus())};
    }
  }
  return subjects;
}

model::Outcome Meter::Reconcile(const plan::NodePlan& plan, enforce::Trigger trigger) {
  const Machine& machine = plan.snapshot->layout->machine;
  const MutexLock lock(mutex_);
  std::map<std::string, Entry> before = std::exchange(entries_, {});
  std::vector<std::pair<Entry*, Subject>> due;
  for (auto& [uid, subject] : SubjectsOf(plan)) {
    Entry& entry = entries_[uid] = std::move(before[uid]);
    entry.claim = plan.snapshot->ledger.at(uid);
    if (trigger == enforce::Trigger::kTimer || entry.subject != subject) {
      due.emplace_back(&entry, std::move(subject));
    }
  }
  const Time now = clock_.Now();
  const auto times = due.empty() ? std::map<int, CpuTimes>() : ReadCpuTimes(proc_stat_);
  for (auto& [entry, subject] : due) {
    if (entry->subject.cpus != subject.cpus) {
      entry->account.Restart();
      entry->memory_nodes = MemoryNodesOf(machine, subject.cpus);
    }
    entry->subject = std::move(subject);
    Measure(times, now, *entry);
  }

  model::Outcome outcome;
  for (auto& [uid, entry] : entries_) {
    if (trigger == enforce::Trigger::kTimer) {
      int idle_siblings = 0;
      bool lends = false;
      for (const model::Grant& grant : entry.claim->grants) {
        idle_siblings += IdleSiblings(machine, grant).CountCommon(entry.subject.cpus);
        lends |= grant.options.lend;
      }
      entry.disturbed = entry.account.CheckDisturbed(idle_siblings) && !lends;
    }
    if (!entry.disturbed) continue;
    AddForEachUser(Disturbance(*entry.claim), *entry.claim, *plan.known_pods, outcome.findings);
  }
  return outcome;
}

Reading Meter::Read() {
  const MutexLock lock(mutex_);
  if (clock_.Now() >= measured_at_ + std::chrono::milliseconds(500)) MeasureAll();
  Reading reading{.total = total_};
  for (const auto& [uid, entry] : entries_) {
    reading.claims.push_back({entry.claim, entry.account.usage()});
  }
  return reading;
}

Usages Meter::ReadInDetail() {
  const MutexLock lock(mutex_);
  MeasureAll();
  Usages usages;
  for (auto& [uid, entry] : entries_) {
    ClaimUsage& usage = usages[uid] = entry.account.usage();
    const std::map<std::string, double> before = std::exchange(entry.waits, {});
    if (!entry.subject.holders) continue;
    for (const auto& [id, holder] : *entry.subject.holders) {
      if (const std::optional<double> wait = ReadWait(cgroups_, holder.cgroup)) {
        entry.waits[id] = *wait;
        usage.wait = entry.wait += *wait - (before.contains(id) ? before.at(id) : 0);
      }
      if (const auto bytes = ReadRemoteMemory(cgroups_, holder.cgroup, entry.memory_nodes)) {
        usage.remote_memory_bytes = usage.remote_memory_bytes.value_or(0) + *bytes;
      }
    }
  }
  return usages;
}

void Meter::MeasureAll() {
  if (entries_.empty()) return;
  const Time now = measured_at_ = clock_.Now();
  const std::map<int, CpuTimes> times = ReadCpuTimes(proc_stat_);
  for (auto& [uid, entry] : entries_) Measure(times, now, entry);
}

void Meter::Measure(const std::map<int, CpuTimes>& times, Time now, Entry& entry) {
  const Subject& subject = entry.subject;
  Sample sample{.at = now, .cpus = subject.cpus.size()};
  if (!subject.cpus.empty() &&
      std::ranges::all_of(subject.cpus, [&](int cpu) { return times.contains(cpu); })) {
    CpuTimes& sum = sample.times.emplace();
    for (const int cpu : subject.cpus) {
      const CpuTimes& one = times.at(cpu);
      sum = {sum.idle + one.idle, sum.interrupts + one.interrupts, sum.steal + one.steal};
    }
  }
  if (subject.holders) {
    sample.used.emplace();
    for (const auto& [id, holder] : *subject.holders) {
      (*sample.used)[id] = ReadUsed(cgroups_, holder.cgroup, subject.cpus, holder.confined);
    }
  }
  const Spent spent = entry.account.Add(sample);
  total_ = {total_.used + spent.used, total_.foreign + spent.foreign, total_.idle + spent.idle};
}

}  // namespace dra_cpu::usage
