#include "driver/enforce/live_files.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "driver/base/status.h"

namespace dra_cpu::enforce {
namespace {

bool Exists(const std::filesystem::path& path) {
  std::error_code unknown;
  return exists(path, unknown);
}

absl::Status ReplaceCpulist(Disk& disk, const std::filesystem::path& path, const CpuSet& cpus) {
  const std::string text = cpus.ToString() + "\n";
  if (ReadFile(path, text.size()).value_or("") == text) return absl::OkStatus();
  const std::filesystem::path temporary = path.parent_path() / ".next";
  RETURN_IF_ERROR(disk.Write(temporary, text, 0644));
  RETURN_IF_ERROR(SetMode(temporary, 0644));
  return disk.Rename(temporary, path);
}

absl::Status WriteSplit(Disk& disk, const std::filesystem::path& folder, const plan::Split& split) {
  RETURN_IF_ERROR(ReplaceCpulist(disk, folder / "shared-cpuset", split.shared));
  RETURN_IF_ERROR(ReplaceCpulist(disk, folder / "cpuset", split.exclusive));
  return SetMode(folder, 0755);
}

}  // namespace

LiveFiles::LiveFiles(Disk& disk, const Paths& paths, const Cgroups& cgroups)
    : disk_(disk),
      named_dir_(paths.live_files_dir()),
      cgroups_(cgroups),
      spares_(paths.spare_folders_dir()) {}

void LiveFiles::FillTaken() {
  for (const auto& [folder, split] : spares_.Unfilled()) {
    WriteSplit(disk_, folder, split).IgnoreError();  // Reconcile() retries, and reports it.
  }
}

model::Outcome LiveFiles::Reconcile(const plan::NodePlan& plan, Trigger trigger) {
  FillTaken();
  model::Outcome outcome;
  std::map<std::string, Written> before = std::exchange(written_, {});
  if (trigger == Trigger::kTimer) before.clear();
  for (const plan::ContainerPlan& one : plan.containers) {
    if (!HasFolder(one.container)) continue;
    const Written wanted{one.wanted.split, one.running()};
    const auto known = before.find(one.container.id);
    absl::Status status;
    if (known == before.end() || known->second != wanted) {
      if (!IsInEffect(one)) continue;
      status = Write(one);
    }
    if (status.ok()) {
      written_[one.container.id] = wanted;
    } else if (absl::IsDataLoss(status)) {
      outcome.findings.push_back({.cause = Message(status), .fix = "restart the container"});
    } else {
      outcome.error.Update(status);
    }
  }
  if (trigger == Trigger::kTimer && plan.complete) outcome.error.Update(Sweep(plan));
  outcome.error.Update(spares_.Restock(plan.snapshot->ledger.size()));
  outcome.error = Within("the files under /run/dra-cpu are out of date", outcome.error);
  return outcome;
}

absl::Status LiveFiles::Undo(const plan::NodePlan& idle) {
  absl::Status status;
  for (const plan::ContainerPlan& one : idle.containers) {
    if (!HasFolder(one.container) || !IsInEffect(one)) continue;
    if (const absl::Status written = Write(one); !absl::IsDataLoss(written)) status.Update(written);
  }
  return status;
}

std::filesystem::path LiveFiles::FolderOf(std::string_view container_id) const {
  std::string name;
  for (const char c : container_id) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '_') {
      name += c;
    } else {
      absl::StrAppendFormat(&name, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return named_dir_ / (name.empty() ? "%" : name);
}

// A pod may mount a volume of its own there, which is not ours to write in.
bool LiveFiles::HasFolder(const plan::Container& container) const {
  if (container.live_folder.empty()) return false;
  const auto folder = std::filesystem::path(container.live_folder).lexically_normal();
  return (folder.parent_path() == spares_.parent() && folder.has_filename()) ||
         folder == FolderOf(container.id);
}

// A program that re-pins its threads by the files must find the new CPUs in its cpuset.
bool LiveFiles::IsInEffect(const plan::ContainerPlan& plan) const {
  if (!plan.running()) return true;
  const absl::StatusOr<CpuSet> cpus = cgroups_.ReadCpusOf(plan.container);
  return cpus.ok() ? *cpus == plan.cpus() : plan.stored_as_wanted();
}

// Returns DataLoss if the folder is gone: the container would not see a new one.
absl::Status LiveFiles::Write(const plan::ContainerPlan& plan) {
  std::filesystem::path folder = plan.container.live_folder;
  const std::filesystem::path named = FolderOf(plan.container.id);
  if (plan.running() && folder != named && Exists(folder)) {
    std::error_code ignored;  // The rename fails too.
    create_directories(named_dir_, ignored);
    RETURN_IF_ERROR(disk_.Rename(folder, named));
  }
  if (Exists(named)) {
    folder = named;
  } else if (plan.running()) {
    return absl::DataLossError(
        absl::StrFormat("container %s has lost /run/dra-cpu, since %s was removed",
                        plan.container.ToString(), named.native()));
  }
  return WriteSplit(disk_, folder, plan.wanted.split);
}

absl::Status LiveFiles::Sweep(const plan::NodePlan& plan) {
  std::set<std::string> owned = spares_.Check();
  for (const plan::ContainerPlan& one : plan.containers) {
    if (!HasFolder(one.container)) continue;
    owned.insert(spares_.parent() / std::filesystem::path(one.container.live_folder).filename());
    owned.insert(FolderOf(one.container.id));
  }
  absl::Status status = SweepFolder(named_dir_, owned);
  status.Update(SweepFolder(spares_.parent(), owned));
  return status;
}

// A folder goes when two sweeps in a row find no owner: the plan may not have a new one yet.
// Short-lived pods leave thousands, so only their names are kept in memory.
absl::Status LiveFiles::SweepFolder(const std::filesystem::path& parent,
                                    const std::set<std::string>& owned) {
  std::set<std::string>& unowned = unowned_names_[parent];
  std::set<std::string> doomed = std::exchange(unowned, {});
  absl::Status status;
  RETURN_IF_ERROR(VisitFolder(parent, [&](const std::filesystem::directory_entry& entry) {
    if (owned.contains(entry.path())) return;
    const std::string name = entry.path().filename();
    if (doomed.erase(name) == 0) {
      unowned.insert(name);
    } else {
      status.Update(disk_.Remove(entry.path()));
    }
  }));
  return status;
}

}  // namespace dra_cpu::enforce
