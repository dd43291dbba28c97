// What the memory of a node without CPUs is. Only evidence counts, never size, and evidence that
// cannot be read is simply absent: NVIDIA's numa_status gives EIO under MIG.
#include <map>

#include "absl/strings/str_cat.h"
#include "topology/numa.h"
#include "topology/pci.h"
#include "topology/readers.h"

namespace dra_cpu::sysfs {
namespace {

struct Verdict {
  MemorySource source = MemorySource::kUnknown;
  std::string evidence;
  CpuSet local_cpus;
};

// By node id. The first verdict on a node stands.
using Verdicts = std::map<int64_t, Verdict>;

void AddNvidiaGpus(const Tree& tree, Verdicts& verdicts) {
  const std::string gpus = tree.proc + "/driver/nvidia/gpus/";
  for (const std::string& address : List(gpus)) {
    const auto node = NumberAfter("Node:", Read(gpus + address + "/numa_status").value_or(""));
    if (!node) continue;
    verdicts.emplace(*node, Verdict{MemorySource::kGpu, "numa_status of NVIDIA GPU " + address,
                                    ListedLocalCpus(tree.sys + "/bus/pci/devices/" + address)});
  }
}

Verdict JudgeDaxDevice(const std::string& name, const std::string& link) {
  const auto under = [&](const char* parent) { return link.find(parent) != std::string::npos; };
  // Persistent memory comes first, since it can sit behind CXL too.
  if (under("/ndbus")) return {MemorySource::kPmem, name + " is on an NVDIMM bus"};
  if (under("/ACPI0017") || under("/cxl_acpi")) {
    return {MemorySource::kCxl, name + " is in a CXL region"};
  }
  if (under("/hmem.")) return {MemorySource::kSoftReserved, name + " is an hmem device"};
  return {MemorySource::kUnknown, name + " is on an unfamiliar bus"};
}

// A dax device adds memory to its target node only while the kmem driver has it.
void AddDaxDevices(const Tree& tree, Verdicts& verdicts) {
  for (const std::string& name : List(tree.sys + "/bus/dax/drivers/kmem")) {
    const std::string device = absl::StrCat(tree.sys, "/bus/dax/devices/", name);
    if (const std::optional<int> node = ReadInt(device + "/target_node")) {
      verdicts.emplace(*node, JudgeDaxDevice(name, LinkTarget(device)));
    }
  }
}

// An accelerator's node is a generic initiator whose memory is all movable. That alone does not say
// which kind of accelerator; the name that NVIDIA's driver gives its ranges in iomem does.
void AddAccelerators(const Tree& tree, const CpuSet& candidates, Verdicts& verdicts) {
  const CpuSet normal = ReadHint(tree.nodes, {{"has_normal_memory"}});
  const CpuSet nodes = (ReadHint(tree.nodes, {{"has_generic_initiator"}}) & candidates) - normal;
  if (normal.empty() || nodes.empty()) return;
  const bool nvidia =
      Read(tree.proc + "/iomem").value_or("").find("System RAM (NVIDIA)") != std::string::npos;
  const Verdict verdict =
      nvidia ? Verdict{MemorySource::kGpu, "inferred: movable initiator, NVIDIA RAM in iomem"}
             : Verdict{MemorySource::kUnknown, "movable initiator: probably an accelerator's"};
  for (const int node : nodes) verdicts.emplace(node, verdict);
}

}  // namespace

void ReadMemorySources(const Tree& tree, const MemoryOverrides& overrides, Machine& machine) {
  const CpuSet candidates = DeviceMemoryNodes(machine);
  if (candidates.empty()) return;
  Verdicts verdicts;
  AddNvidiaGpus(tree, verdicts);
  AddDaxDevices(tree, verdicts);
  AddAccelerators(tree, candidates, verdicts);

  for (NumaNode& node : machine.numa_nodes) {
    if (!candidates.Contains(node.id)) continue;
    const Verdict& verdict =
        verdicts.emplace(node.id, Verdict{.evidence = node.evidence}).first->second;
    const auto overridden = overrides.find(node.id);
    node.memory_source = overridden == overrides.end() ? verdict.source : overridden->second;
    node.evidence = overridden == overrides.end() ? verdict.evidence : "set by memoryNodes";
    node.attached_to = verdict.local_cpus.empty()
                           ? ListNumbered(tree.Node(node.id) + "/access1/initiators", "node")
                           : NodesOf(machine, verdict.local_cpus);
  }
}

}  // namespace dra_cpu::sysfs
