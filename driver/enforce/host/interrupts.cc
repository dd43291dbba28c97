#include "driver/enforce/host/interrupts.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "driver/base/status.h"
#include "driver/base/unique_fd.h"

namespace dra_cpu::host {
namespace {

namespace fs = std::filesystem;

constexpr char kDefaultAffinity[] = "default_smp_affinity";

struct Interrupt {
  fs::path folder;
  CpuSet cpus;
  bool managed = false;
  CpuSet fires_on;  // Known only if it is managed.
};

// Linux 6.12 makes the file read-only. 6.1 refuses a write with EIO before it looks at the value,
// and an empty one changes nothing.
bool IsManaged(const fs::path& affinity) {
  if (struct stat facts{}; stat(affinity.c_str(), &facts) == 0 && (facts.st_mode & S_IWUSR) == 0) {
    return true;
  }
  const UniqueFd file(open(affinity.c_str(), O_WRONLY | O_CLOEXEC));
  return file.valid() && write(file.get(), "", 0) < 0 && (errno == EIO || errno == EPERM);
}

absl::StatusOr<std::vector<Interrupt>> ReadInterrupts(const fs::path& host_root) {
  ASSIGN_OR_RETURN(const std::vector<fs::path> folders, ListFolder(host_root / "proc/irq"));
  std::vector<Interrupt> interrupts;
  for (const fs::path& folder : folders) {
    if (!absl::ascii_isdigit(folder.filename().native().front())) continue;
    const absl::StatusOr<CpuSet> cpus = ReadCpuList(folder / "smp_affinity_list");
    if (absl::IsNotFound(cpus.status())) continue;
    RETURN_IF_ERROR(cpus.status());
    Interrupt& interrupt =
        interrupts.emplace_back(Interrupt{folder, *cpus, IsManaged(folder / "smp_affinity_list")});
    if (interrupt.managed) {
      interrupt.fires_on = ReadCpuList(folder / "effective_affinity_list").value_or(CpuSet());
    }
  }
  return interrupts;
}

// Its number, and the handlers that its folder lists.
std::string NameOf(const Interrupt& interrupt) {
  std::string name = interrupt.folder.filename();
  for (const fs::path& entry : ListFolder(interrupt.folder).value_or(std::vector<fs::path>())) {
    if (std::error_code ignored; fs::is_directory(entry, ignored)) {
      name += " (" + entry.filename().native() + ")";
    }
  }
  return name;
}

// RPS needs CAP_NET_ADMIN to change, and is off by default.
void NotePacketSteering(const fs::path& host_root, const Wanted& wanted,
                        model::Findings& findings) {
  const std::vector<fs::path> none;
  for (const fs::path& device : ListFolder(host_root / "sys/class/net").value_or(none)) {
    CpuSet cpus;
    for (const fs::path& queue : ListFolder(device / "queues").value_or(none)) {
      cpus |= ReadCpuMask(queue / "rps_cpus").value_or(CpuSet()) & wanted.quiet;
    }
    if (cpus.empty()) continue;
    findings.push_back(wanted.NotTuned(cpus,
                                       absl::StrFormat("RPS sends packets of %s to quiet CPUs %s",
                                                       device.filename().native(), cpus.ToString()),
                                       "take them out of its queues' rps_cpus"));
  }
}

}  // namespace

CpuSet CpusOfSharedInterrupts(const fs::path& host_root, const Machine& machine) {
  CpuSet cpus;
  for (const Interrupt& interrupt : ReadInterrupts(host_root).value_or(std::vector<Interrupt>())) {
    const auto is_served = [&](const CpuSet& core) { return core.Intersects(interrupt.cpus); };
    if (interrupt.managed && std::ranges::count_if(machine.cores, is_served) > 1) {
      cpus |= interrupt.fires_on;
    }
  }
  return WholeCoresOf(machine, cpus);  // A quiet claim takes whole cores.
}

absl::StatusOr<std::vector<Mask>> Interrupts::List(const Wanted& wanted,
                                                   model::Findings& findings) {
  const fs::path& root = host().paths.host_root;
  ASSIGN_OR_RETURN(const CpuSet for_new, ReadCpuMask(root / "proc/irq" / kDefaultAffinity));
  ASSIGN_OR_RETURN(const std::vector<Interrupt> interrupts, ReadInterrupts(root));
  std::vector<Mask> masks = {{kDefaultAffinity, for_new}};
  std::map<int, std::vector<std::string>> managed_by_cpu;
  for (const Interrupt& interrupt : interrupts) {
    if (!interrupt.managed) {
      masks.push_back({interrupt.folder.filename(), interrupt.cpus, kDefaultAffinity});
    } else if (!wanted.quiet.Contains(interrupt.cpus & wanted.machine.online)) {
      for (const int cpu : interrupt.fires_on & wanted.quiet) {
        managed_by_cpu[cpu].push_back(NameOf(interrupt));
      }
    }
  }
  for (const auto& [cpu, names] : managed_by_cpu) {
    findings.push_back(wanted.NotTuned(
        {cpu},
        absl::StrFormat("quiet CPU %d takes managed interrupts for other CPUs: %.200s", cpu,
                        absl::StrJoin(names, ", ")),
        "only isolcpus=managed_irq at boot can move them"));
  }
  NotePacketSteering(root, wanted, findings);
  return masks;
}

absl::Status Interrupts::Set(const std::string& key, const CpuSet& cpus) {
  const fs::path path = host().paths.host_root / "proc/irq" / key;
  if (key == kDefaultAffinity) return WriteSetting(host().disk, path, KernelMask(cpus));
  absl::Status status = WriteSetting(host().disk, path / "smp_affinity_list", cpus.ToString());
  if (!absl::IsResourceExhausted(status)) return status;
  return absl::ResourceExhaustedError(absl::StrFormat(
      "CPUs %s have no vector left for interrupt %s; leave the host more CPUs with sharedCPUs",
      cpus.ToString(), key));
}

}  // namespace dra_cpu::host
