#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "driver/base/status.h"
#include "driver/base/unique_fd.h"
#include "driver/cli/commands.h"
#include "driver/daemon/release.h"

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
      "uninstall.releaseCPUs=true, which makes it do this instead",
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
      {"POD", "CONTAINER", "BEFORE", "AFTER", "MEMORY", "LIMIT", "RESULT"}};
  for (const ReleasedContainer& container : containers) {
    const std::string result = ReleaseOutcomeName(container.outcome);
    document["containers"].push_back({{"pod", container.pod.ToString()},
                                      {"container", container.name},
                                      {"before", container.before.ToString()},
                                      {"after", container.after.ToString()},
                                      {"memoryWidened", container.memory_widened},
                                      {"limitRestored", container.limit_restored},
                                      {"result", result}});
    rows.push_back({container.pod.ToString(), container.name, container.before.ToString(),
                    container.after.ToString(), container.memory_widened ? "widened" : "-",
                    container.limit_restored ? "restored" : "-", result});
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
  ASSIGN_OR_RETURN(const enforce::Release release,
                   daemon::ReleaseEverything({.node_name = NodeName(arguments, {}),
                                              .pod_uid = OwnPodUid(),
                                              .paths = arguments.paths}));
  PrintReleased(out, arguments.format, release.cpus, release.containers);
  return release.error;
}

}  // namespace dra_cpu::cli
