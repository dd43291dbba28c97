#include "driver/enforce/release.h"

#include <map>
#include <memory>
#include <utility>

#include "driver/base/status.h"
#include "driver/enforce/cpusets.h"
#include "driver/enforce/live_files.h"
#include "driver/enforce/off_limits.h"
#include "driver/enforce/pod_quotas.h"
#include "driver/enforce/threads/sweeper.h"
#include "driver/model/automatic.h"
#include "driver/runtime/nri/one_off_updates.h"

namespace dra_cpu::enforce {
namespace {

using plan::Container;
using Result = ReleasedContainer::Outcome;

// Undoing is reconciling to the plan of a node with no claims, whose pool is every CPU.
class Releaser {
 public:
  Releaser(const Paths& paths, std::shared_ptr<const ledger::Snapshot> idle, model::Pods pods,
           std::string own_pod_uid)
      : paths_(paths),
        inputs_(std::move(idle), {}, [] {}),
        cgroups_(paths.host_root),
        cri_(paths.cri_socket, std::move(own_pod_uid)) {
    inputs_.SetPods(std::make_shared<const model::Pods>(std::move(pods)));
  }

  absl::StatusOr<Release> Run() {
    if (absl::StatusOr<std::vector<Container>> containers = cri_.InspectAll(); containers.ok()) {
      Learn(*std::move(containers));
    } else if (cri_.reachable().ok()) {
      return Within("cannot list the containers", containers.status());
    } else if (const absl::Status sent = UpdateThroughNri(); !sent.ok()) {
      return Within(Message(cri_.reachable()) + "; and", sent);
    }

    Disk disk;
    Cpusets cpusets(cgroups_, cri_, inputs_, kSystemClock, [] {});
    Release release{.cpus = inputs_.Plan().pool, .error = PodQuotas(cgroups_).Undo(inputs_.Plan())};
    release.error.Update(cpusets.Undo(inputs_.Plan()));
    release.error.Update(UndoThreads(inputs_.Plan()));
    release.error.Update(LiveFiles(disk, paths_, cgroups_).Undo(inputs_.Plan()));

    for (auto& [id, result] : lacking_) {
      const std::optional<plan::ContainerPlan> plan = inputs_.PlanOf(id);
      if (!plan) continue;
      const ReleasedContainer now = Examine(*plan);
      result.after = now.after;
      result.outcome = now.outcome;
      release.containers.push_back(std::move(result));
    }
    return release;
  }

  absl::Status RestoreLimits() {
    ASSIGN_OR_RETURN(std::vector<Container> containers, cri_.InspectAll());
    inputs_.Synchronize(containers);
    absl::Status status = UndoThreads(inputs_.Plan());
    const std::shared_ptr<const model::Pods> pods = inputs_.Plan().known_pods;
    std::erase_if(containers, [&](const Container& container) {
      const auto pod = pods->find(container.pod.uid);
      if (pod == pods->end()) return true;
      const auto is_whole = [](const auto& one) {
        return one.second.claims.empty() || model::WholeCpus(one.second.request_millis) > 0;
      };
      return pod->second->guaranteed && !pod->second->has_own_resources &&
             std::ranges::all_of(pod->second->containers, is_whole);
    });
    inputs_.Synchronize(std::move(containers));
    const plan::NodePlan idle = inputs_.Plan();
    status.Update(PodQuotas(cgroups_).Undo(idle));
    for (const plan::ContainerPlan& plan : idle.containers) {
      const int64_t quota = plan.wanted.resources.quota_micros;
      if (quota == 0 || !plan.takes_updates()) continue;
      status.Update(cri_.Update({plan.container.id, {.quota_micros = quota}}, {}));
    }
    return status;
  }

 private:
  absl::Status UndoThreads(const plan::NodePlan& idle) const {
    return threads::Sweeper(cgroups_, kSystemClock, /*enabled=*/false).Undo(idle);
  }

  absl::Status UpdateThroughNri() {
    constexpr int kMaxRounds = 3;
    int round = 0;
    return nri::SendOneOffUpdates(paths_.nri_socket, [&](std::vector<Container> containers) {
      Learn(std::move(containers));
      std::vector<plan::Update> updates;
      if (++round > kMaxRounds) return updates;
      for (const plan::ContainerPlan& plan : inputs_.Plan().containers) {
        if (plan.ending() || plan.container.sandboxed || Examine(plan).outcome != Result::kFailed)
          continue;
        updates.push_back({plan.container.id, plan.wanted.resources});
      }
      return updates;
    });
  }

  void Learn(std::vector<Container> containers) {
    for (Container& container : containers) {
      // A holder that was created while the driver was away has no annotations.
      const bool ours =
          container.mode.mixed ? container.mode.narrowed_memory : !container.tokens.empty();
      container.mode.narrowed_memory = ours && !container.stored.mems.empty();
      container.sandboxed |=
          container.phase == plan::Phase::kRunning && cgroups_.HasNeverRun(container.cgroups_path);
    }
    inputs_.Synchronize(std::move(containers));
    for (const plan::ContainerPlan& plan : inputs_.Plan().containers) {
      const ReleasedContainer now = Examine(plan);
      if (now.outcome == Result::kFailed) lacking_.try_emplace(plan.container.id, now);
    }
  }

  ReleasedContainer Examine(const plan::ContainerPlan& plan) const {
    const plan::Resources& wanted = plan.wanted.resources;
    const plan::Resources& stored = plan.container.stored;
    const absl::StatusOr<CpuSet> actual = cgroups_.ReadCpusOf(plan.container);
    const CpuSet cpus = actual.value_or(stored.cpus.empty() ? wanted.cpus : stored.cpus);
    const Result success = actual.ok() ? Result::kVerified : Result::kStored;
    const bool lasts = plan.stored_as_wanted() || plan.ending();
    return {.pod = plan.container.pod,
            .name = plan.container.name,
            .before = cpus,
            .after = cpus,
            .memory_widened = !wanted.mems.empty() && stored.mems != wanted.mems,
            .limit_restored = wanted.quota_micros > 0,
            .outcome = lasts && cpus == wanted.cpus ? success : Result::kFailed};
  }

  const Paths& paths_;
  plan::Inputs inputs_;
  const Cgroups cgroups_;
  cri::Client cri_;
  std::map<std::string, ReleasedContainer> lacking_;  // By container id, as each was first found.
};

}  // namespace

absl::StatusOr<Release> ReleaseNode(const Paths& paths, Machine machine, model::Pods pods,
                                    std::string own_pod_uid) {
  const CpuSet off_limits = ProbeOffLimits(paths, machine.online);
  machine.isolated = {};
  ASSIGN_OR_RETURN(auto layout, ledger::MakeLayout(std::move(machine), {}, {}, off_limits));
  return Releaser(paths,
                  std::make_shared<const ledger::Snapshot>(ledger::Snapshot{std::move(layout)}),
                  std::move(pods), std::move(own_pod_uid))
      .Run();
}

absl::Status RestoreLimits(const Paths& paths, Machine machine, model::Pods pods,
                           std::string own_pod_uid) {
  ASSIGN_OR_RETURN(auto layout, ledger::MakeLayout(std::move(machine), {}));
  return Releaser(paths,
                  std::make_shared<const ledger::Snapshot>(ledger::Snapshot{std::move(layout)}),
                  std::move(pods), std::move(own_pod_uid))
      .RestoreLimits();
}

}  // namespace dra_cpu::enforce
