#include "tests/cluster/harness/node.h"

#include <map>
#include <stdexcept>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "driver/api/pod_reader.h"
#include "driver/base/names.h"
#include "driver/ledger/format.h"
#include "driver/model/automatic.h"
#include "driver/model/device_name.h"
#include "tests/cluster/harness/wait.h"

namespace dra_cpu::e2e {
namespace {

// Sets `cpuset` and `cpu` to the pods' cgroup for each controller, under either cgroup driver and
// in either version of cgroups.
constexpr char kFindCgroups[] = R"(
cpuset=/sys/fs/cgroup/kubepods.slice effective=cpuset.cpus.effective
[ -d "$cpuset" ] || cpuset=/sys/fs/cgroup/$RIG_CGROUP/kubepods
cpu=$cpuset
if [ ! -d "$cpuset" ]; then
  cpuset=/sys/fs/cgroup/cpuset/$RIG_CGROUP/kubepods cpu=/sys/fs/cgroup/cpu/$RIG_CGROUP/kubepods
  effective=cpuset.effective_cpus
fi
)";

// Prints "ID:CPULIST" for each cgroup with a process in it. A cgroup can go at any moment.
constexpr char kPrintCpusets[] = R"(
for dir in "$cpuset"/*/* "$cpuset"/*/*/*; do
  id=${dir##*[/-]}
  [ -d "$dir" ] && read -r pid <"$dir/cgroup.procs" && read -r cpus <"$dir/$effective" &&
    echo "${id%.scope}:$cpus"
done 2>/dev/null || :
)";

constexpr char kPrintOnline[] = "cat /sys/devices/system/cpu/online";

// An offline CPU has no such file.
constexpr char kPrintCores[] =
    "cat /sys/devices/system/cpu/cpu*/topology/thread_siblings_list 2>/dev/null || :";

std::string PrintLedger() {
  return absl::StrCat("cd ", kPluginDir, "; [ ! -e ledger.json ] || cat ledger.json");
}

model::Ledger LedgerOf(const std::string& text) {
  return text.empty() ? model::Ledger() : OrThrow(ledger::DecodeLedger(text));
}

// Whether `claim` was allocated CPUs for `request`, or for any request if that is empty.
bool GrantsCpus(const Json& claim, const std::string& request) {
  for (const Json& result : At(claim, "status", "allocation", "devices", "results")) {
    const std::string name = TextAt(result, "request");
    if (TextAt(result, "driver") == kDriverName && !IsTrueAt(result, "adminAccess") &&
        !model::IsBudgetDevice(TextAt(result, "device")) &&
        (request.empty() || name.substr(0, name.find('/')) == request)) {
      return true;
    }
  }
  return false;
}

// The "namespace/name" of the ResourceClaim that a pod calls `name`.
std::string ClaimKey(const Json& pod, const std::string& name) {
  for (const Json* list :
       {&At(pod, "status", "resourceClaimStatuses"), &At(pod, "spec", "resourceClaims")}) {
    for (const Json& entry : *list) {
      if (TextAt(entry, "name") != name) continue;
      return TextAt(pod, "metadata", "namespace") + "/" + TextAt(entry, "resourceClaimName");
    }
  }
  return "";
}

std::string KeyOf(const Json& object) {
  return TextAt(object, "metadata", "namespace") + "/" + TextAt(object, "metadata", "name");
}

void AddContainers(const Json& pod, const std::map<std::string, Json>& claims,
                   const std::map<std::string, std::string>& cpusets, testing::NodeFacts& facts) {
  const model::Pod read = api::ReadPod(pod);
  for (const char* list : {"initContainers", "containers"}) {
    for (const Json& container : At(pod, "spec", list)) {
      const std::string name = TextAt(container, "name");
      const std::string automatic = model::AutoClaimOf(read.ref, name).ref.uid;
      if (!read.finished && facts.ledger.contains(automatic))
        facts.live_claim_uids.insert(automatic);
      const auto cpuset = cpusets.find(RunningContainerId(pod, name));
      if (cpuset == cpusets.end()) continue;
      testing::ContainerFacts& added = facts.containers.emplace_back();
      added.name = absl::StrCat(KeyOf(pod), "/", name);
      added.cpus = OrThrow(CpuSet::Parse(cpuset->second));
      added.best_effort = TextAt(pod, "status", "qosClass") == "BestEffort";
      if (read.containers.at(name).runs_first) {
        for (const auto& [other, spec] : read.containers) {
          added.borrowed_uids.insert(model::AutoClaimOf(read.ref, other).ref.uid);
        }
      } else if (facts.ledger.contains(automatic)) {
        added.claim_uids.insert(automatic);
      }
      for (const Json& use : At(container, "resources", "claims")) {
        const auto claim = claims.find(ClaimKey(pod, TextAt(use, "name")));
        if (claim == claims.end() || !GrantsCpus(claim->second, TextAt(use, "request"))) continue;
        added.claim_uids.insert(TextAt(claim->second, "metadata", "uid"));
      }
    }
  }
}

// Returns each running container's cpulist, by id. One call, as each is slow on the emulated node.
std::map<std::string, std::string> ReadNode(const Rig& rig, testing::NodeFacts& facts) {
  const std::string text =
      rig.Shell(absl::StrCat(kFindCgroups, kPrintCpusets, "echo ===; ", kPrintOnline,
                             "; echo ===; ", kPrintCores, "; echo ===; ", PrintLedger()));
  const Words parts = absl::StrSplit(text, absl::MaxSplits("===\n", 3));
  facts.online = OrThrow(CpuSet::Parse(parts.at(1)));
  for (const auto core : absl::StrSplit(parts.at(2), '\n', absl::SkipEmpty())) {
    facts.cores.push_back(OrThrow(CpuSet::Parse(std::string(core))));
  }
  facts.ledger = LedgerOf(parts.at(3));
  // The daemon's own pod is always there, so rules about containers never pass for want of any.
  if (parts.at(0).empty()) throw std::runtime_error("found no container's cgroup on the node");
  std::map<std::string, std::string> cpusets;
  for (const auto line : absl::StrSplit(parts.at(0), '\n', absl::SkipEmpty())) {
    cpusets.insert(std::pair<std::string, std::string>(absl::StrSplit(line, ':')));
  }
  return cpusets;
}

}  // namespace

std::string RunningContainerId(const Json& pod, const std::string& container) {
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& status : At(pod, "status", list)) {
      if (TextAt(status, "name") != container || At(status, "state", "running").is_null()) continue;
      const std::string url = TextAt(status, "containerID");
      return url.substr(url.rfind('/') + 1);
    }
  }
  return "";
}

void Nudge(const Rig& rig, const Json& pod) {
  const Json& metadata = At(pod, "metadata");
  rig.Kubectl({"annotate", "--overwrite", "--namespace", TextAt(metadata, "namespace"), "pod",
               TextAt(metadata, "name"), "nudged=" + TextAt(metadata, "resourceVersion")});
}

std::string ShellAtContainer(const Rig& rig, const std::string& id, const std::string& script) {
  return rig.Shell(absl::StrCat(kFindCgroups, "id=", id, R"(
for dir in "$cpuset"/*/*$id* "$cpuset"/*/*/*$id*; do
  [ ! -d "$dir" ] || break
done
cpu=$cpu${dir#"$cpuset"} cpuset=$dir pid=
while read -r other; do
  [ "${pid:-$other}" -lt "$other" ] || pid=$other
done <"$dir/cgroup.procs"
: "${pid:?the container has no process}"
)",
                                script));
}

std::string QuotaOfContainer(const Rig& rig, const std::string& id, const std::string& folder) {
  return ShellAtContainer(rig, id, "cpu=$cpu/" + folder + R"(
    if [ -e "$cpu"/cpu.max ]; then file=cpu.max; else file=cpu.cfs_quota_us; fi
    read -r quota _ <"$cpu/$file"
    [ "$quota" != -1 ] || quota=max
    printf %s "$quota")");
}

std::string ShellAtPods(const Rig& rig, const std::string& script) {
  return rig.Shell(kFindCgroups + script);
}

CpuSet OnlineCpus(const Rig& rig) { return OrThrow(CpuSet::Parse(rig.Shell(kPrintOnline))); }

model::Ledger ReadLedger(const Rig& rig) { return LedgerOf(rig.Shell(PrintLedger())); }

testing::NodeFacts GatherFacts(const Rig& rig) {
  testing::NodeFacts facts;
  const auto cpusets = ReadNode(rig, facts);
  const Json objects = rig.Get({"resourceslices,resourceclaims,pods", "--all-namespaces"});
  std::map<std::string, Json> claims;
  for (const Json& object : At(objects, "items")) {  // In the order asked for.
    const std::string kind = TextAt(object, "kind");
    if (kind == "ResourceClaim") {
      claims[KeyOf(object)] = object;
      if (GrantsCpus(object, "") && !At(object, "status", "reservedFor").empty()) {
        facts.live_claim_uids.insert(TextAt(object, "metadata", "uid"));
      }
    } else if (TextAt(object, "spec", "nodeName") != kNodeName) {
      continue;
    } else if (kind == "Pod") {
      AddContainers(object, claims, cpusets, facts);
    } else if (TextAt(object, "spec", "driver") == kDriverName) {
      facts.slices.push_back(object);
    }
  }
  return facts;
}

}  // namespace dra_cpu::e2e
