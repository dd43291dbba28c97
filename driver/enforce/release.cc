#include "driver/enforce/release.h"

#include <map>
#include <memory>
#include <utility>

#include "driver/base/status.h"
#include "driver/enforce/cpusets.h"
#include "driver/enforce/live_files.h"
#include "driver/enforce/off_limits.h"
#include "driver/enforce/pod_quotas.h"
#include "driver/nri/one_off_updates.h"

namespace dra_cpu::enforce {
namespace {

using pinning::Container;
using Result = ReleasedContainer::Outcome;

// Undoing is reconciling to the plan of a node with no claims, whose pool is every CPU.
class Releaser {
 public:
  Releaser(const Paths& paths, std::shared_ptr<const state::Snapshot> idle, state::Pods pods,
           std::string own_pod_uid)
      : paths_(paths),
        tracker_(std::move(idle), {}, [] {}),
        cgroups_(paths.host_root),
        cri_(paths.cri_socket, std::move(own_pod_uid)) {
    tracker_.SetPods(std::make_shared<const state::Pods>(std::move(pods)));
  }

  absl::StatusOr<Release> Run() {
    if (absl::StatusOr<std::vector<Container>> containers = InspectAll(); containers.ok()) {
      Learn(*std::move(containers));
    } else if (cri_.reachable().ok()) {
      return Within("cannot list the containers", containers.status());
    } else if (const absl::Status sent = UpdateThroughNri(); !sent.ok()) {
      return Within(Message(cri_.reachable()) + "; and", sent);
    }

    Disk disk;
    Cpusets cpusets(cgroups_, cri_, tracker_, kSystemClock, [] {});
    LiveFiles live_files(disk, paths_, cgroups_, kSystemClock);
    PodQuotas pod_quotas(cgroups_, {});
    Release release{.cpus = tracker_.Plan().pool};
    for (Enforcer* enforcer :
         std::initializer_list<Enforcer*>{&pod_quotas, &cpusets, &live_files}) {
      release.error.Update(enforcer->Undo(tracker_.Plan()));
    }
    for (auto& [id, result] : lacking_) {
      const std::optional<pinning::ContainerPlan> plan = tracker_.PlanOf(id);
      if (!plan) continue;
      const ReleasedContainer now = Examine(*plan);
      result.after = now.after;
      result.outcome = now.outcome;
      release.containers.push_back(std::move(result));
    }
    return release;
  }

 private:
  absl::StatusOr<std::vector<Container>> InspectAll() {
    ASSIGN_OR_RETURN(std::vector<Container> listed, cri_.List({}));
    std::vector<Container> containers;
    for (Container& container : listed) {
      absl::StatusOr<Container> inspected = cri_.Inspect(std::move(container), {});
      if (absl::IsNotFound(inspected.status())) continue;
      ASSIGN_OR_RETURN(containers.emplace_back(), std::move(inspected));
    }
    return containers;
  }

  absl::Status UpdateThroughNri() {
    constexpr int kMaxRounds = 3;
    int round = 0;
    return nri::SendOneOffUpdates(paths_.nri_socket, [&](std::vector<Container> containers) {
      Learn(std::move(containers));
      std::vector<pinning::Update> updates;
      if (++round > kMaxRounds) return updates;
      for (const pinning::ContainerPlan& plan : tracker_.Plan().containers) {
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
      container.sandboxed |= container.phase == pinning::Phase::kRunning &&
                             cgroups_.HasNeverRun(container.cgroups_path);
    }
    tracker_.Synchronize(std::move(containers));
    for (const pinning::ContainerPlan& plan : tracker_.Plan().containers) {
      const ReleasedContainer now = Examine(plan);
      if (now.outcome == Result::kFailed) lacking_.try_emplace(plan.container.id, now);
    }
  }

  ReleasedContainer Examine(const pinning::ContainerPlan& plan) const {
    const pinning::Resources& wanted = plan.wanted.resources;
    const pinning::Resources& stored = plan.container.stored;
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
  pinning::Tracker tracker_;
  const Cgroups cgroups_;
  cri::Client cri_;
  std::map<std::string, ReleasedContainer> lacking_;  // By container id, as each was first found.
};

}  // namespace

absl::StatusOr<Release> ReleaseNode(const Paths& paths, Machine machine, state::Pods pods,
                                    std::string own_pod_uid) {
  const CpuSet off_limits = ProbeOffLimits(paths, machine.online);
  machine.isolated = {};
  ASSIGN_OR_RETURN(auto layout, state::MakeLayout(std::move(machine), {}, {}, off_limits));
  return Releaser(paths,
                  std::make_shared<const state::Snapshot>(state::Snapshot{std::move(layout)}),
                  std::move(pods), std::move(own_pod_uid))
      .Run();
}

}  // namespace dra_cpu::enforce
