#include "driver/runtime/release.h"

#include <map>
#include <memory>
#include <utility>

#include "driver/base/status.h"
#include "driver/runtime/cgroup.h"
#include "driver/runtime/decisions.h"
#include "driver/runtime/session.h"

namespace dra_cpu::runtime {
namespace {

constexpr int kMaxReleaseAttempts = 3;

// Works in rounds of one Synchronize each. A runtime finishes applying one reply before it starts
// the next handshake, so each round sees what the one before has achieved.
class Release {
 public:
  Release(const Paths& paths, const Machine& machine) : paths_(paths), machine_(machine) {}

  absl::StatusOr<std::vector<ReleasedContainer>> Run() {
    std::unique_ptr<Session> previous;
    do {
      ASSIGN_OR_RETURN(previous, RunRound(std::move(previous)));
    } while (sent_updates_);
    std::vector<ReleasedContainer> results;
    results.reserve(progress_.size());
    for (auto& [id, progress] : progress_) results.push_back(std::move(progress.result));
    return results;
  }

 private:
  struct Progress {
    ReleasedContainer result;
    int attempts = 0;
  };

  // Keeps `previous` open meanwhile: closing it could make the runtime discard its reply.
  absl::StatusOr<std::unique_ptr<Session>> RunRound(std::unique_ptr<Session> previous) {
    Role role = SynchronizeOnly("dra-cpu-release", std::bind_front(&Release::Review, this));
    ASSIGN_OR_RETURN(auto session, Session::Open(paths_.nri_socket, std::move(role)));
    while (!session->synchronized()) {
      AwaitSessions({session.get(), previous.get()}, -1, std::nullopt);
      if (previous && !previous->Serve().ok()) previous.reset();
      RETURN_IF_ERROR(session->Serve());
    }
    return session;
  }

  std::vector<ResourceUpdate> Review(const std::vector<Container>& containers) {
    std::map<std::string, Progress> earlier = std::exchange(progress_, {});
    std::vector<ResourceUpdate> updates;
    UpdateBudget budget;
    for (const Container& container : containers) {
      if (container.phase == Phase::kStopped) continue;
      const ReleasedContainer now = Inspect(container);
      const bool lacking = now.outcome == ReleasedContainer::Outcome::kFailed;
      const auto known = earlier.find(container.id);
      if (known == earlier.end() && !lacking) continue;
      Progress& progress = progress_[container.id];
      progress = known == earlier.end() ? Progress{.result = now} : known->second;
      progress.result.after = now.after;
      progress.result.outcome = now.outcome;
      if (!lacking || progress.attempts == kMaxReleaseAttempts) continue;
      ResourceUpdate update{.container_id = container.id,
                            .cpus = machine_.online.ToString(),
                            .mems = now.memory_widened ? AllMemoryNodes(machine_).ToString() : ""};
      if (!budget.Admit(update)) continue;
      ++progress.attempts;
      updates.push_back(std::move(update));
    }
    sent_updates_ = !updates.empty();
    return updates;
  }

  ReleasedContainer Inspect(const Container& container) const {
    using Outcome = ReleasedContainer::Outcome;
    const absl::StatusOr<CpuSet> actual = ReadCgroupCpus(paths_.host_root, container.cgroups_path);
    const CpuSet& stored =
        container.stored.cpus->empty() ? machine_.online : *container.stored.cpus;
    const CpuSet cpus = actual.value_or(stored);
    const bool narrow_memory = HasNarrowedMemory(container);
    const bool lacking = narrow_memory || !(cpus & stored).Contains(machine_.online);
    const Outcome success = actual.ok() ? Outcome::kVerified : Outcome::kStored;
    return {.pod = container.pod.ref,
            .name = container.name,
            .before = cpus,
            .after = cpus,
            .memory_widened = narrow_memory,
            .outcome = lacking ? Outcome::kFailed : success};
  }

  bool HasNarrowedMemory(const Container& container) const {
    // A holder that was created while the driver was away has no marks.
    const bool ours =
        container.marks.mixed ? container.marks.narrowed_memory : !container.tokens.empty();
    const CpuSet& mems = container.stored.mems;
    return ours && !mems.empty() && !mems.Contains(AllMemoryNodes(machine_));
  }

  const Paths& paths_;
  const Machine& machine_;
  std::map<std::string, Progress> progress_;
  bool sent_updates_ = false;
};

}  // namespace

absl::StatusOr<std::vector<ReleasedContainer>> ReleaseContainers(const Paths& paths,
                                                                 const Machine& machine) {
  absl::StatusOr<std::vector<ReleasedContainer>> results = Release(paths, machine).Run();
  if (!results.ok()) return ExplainSessionError(paths.nri_socket, results.status());
  return results;
}

}  // namespace dra_cpu::runtime
