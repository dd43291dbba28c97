#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>

#include "driver/base/status.h"
#include "driver/base/unique_fd.h"
#include "driver/cli/commands.h"
#include "driver/enforce/release.h"
#include "driver/tuning/tuner.h"

namespace dra_cpu::cli {
namespace {

using enforce::ReleasedContainer;

// Keeps a daemon from starting for as long as the result is held.
absl::StatusOr<UniqueFd> LockOutDaemon(const std::filesystem::path& path) {
  UniqueFd lock(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!lock.valid() && errno == ENOENT) return lock;
  if (lock.valid() && flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) {
    return absl::ErrnoToStatus(errno, "run this as root; cannot lock " + path.native());
  }
  return absl::FailedPreconditionError(absl::StrFormat(
      "a dra-cpu daemon holds %s and would pin the containers again; upgrade the chart with "
      "uninstall.releaseCPUs=true, which stops it and runs this command",
      path.native()));
}

std::string ReleaseOutcomeName(ReleasedContainer::Outcome outcome) {
  if (outcome == ReleasedContainer::Outcome::kFailed) return "failed";
  return outcome == ReleasedContainer::Outcome::kVerified ? "verified" : "unverified";
}

void PrintReleased(std::ostream& out, Format format, const CpuSet& online,
                   const std::vector<ReleasedContainer>& containers) {
  Json document = {{"cpus", online.ToString()}, {"containers", Json::array()}};
  std::vector<std::vector<std::string>> rows = {
      {"POD", "CONTAINER", "BEFORE", "AFTER", "MEMORY", "RESULT"}};
  for (const ReleasedContainer& container : containers) {
    const std::string result = ReleaseOutcomeName(container.outcome);
    document["containers"].push_back({{"pod", container.pod.ToString()},
                                      {"container", container.name},
                                      {"before", container.before.ToString()},
                                      {"after", container.after.ToString()},
                                      {"memoryWidened", container.memory_widened},
                                      {"result", result}});
    rows.push_back({container.pod.ToString(), container.name, container.before.ToString(),
                    container.after.ToString(), container.memory_widened ? "widened" : "-",
                    result});
  }
  Print(out, format, document, [&] {
    if (containers.empty()) {
      out << "Every container already has all CPUs (" << online.ToString() << ").\n";
    } else {
      PrintTable(out, rows);
    }
  });
}

}  // namespace

absl::Status ReleaseCommand(const Arguments& arguments, std::ostream& out) {
  ASSIGN_OR_RETURN(const UniqueFd lock, LockOutDaemon(arguments.paths.lock()));
  ASSIGN_OR_RETURN(const Machine machine, ReadMachine(arguments.paths.host_root));
  Disk disk;
  const absl::Status untuned = tuning::UndoTuning({disk, arguments.paths}, machine);
  ASSIGN_OR_RETURN(enforce::Release release,
                   enforce::ReleaseNode(arguments.paths, machine, OwnPodUid()));
  release.error.Update(untuned);
  PrintReleased(out, arguments.format, release.cpus, release.containers);

  const auto failed = std::ranges::count(release.containers, ReleasedContainer::Outcome::kFailed,
                                         &ReleasedContainer::outcome);
  if (failed == 0) return release.error;
  return absl::InternalError(
      absl::StrFormat("%d of %d containers did not get CPUs %s for good%s; see the runtime's log, "
                      "or restart their pods",
                      failed, release.containers.size(), release.cpus.ToString(),
                      release.error.ok() ? "" : " (" + Message(release.error) + ")"));
}

}  // namespace dra_cpu::cli
