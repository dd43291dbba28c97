#include "driver/config/config.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "driver/base/yaml.h"
#include "tests/support/checks.h"
#include "tests/support/temp_dir.h"

namespace dra_cpu::testing {
namespace {

using Catch::Contains;

absl::StatusOr<Config> Load(const std::string& text) {
  const TempDir folder;
  return LoadConfig(WriteText(folder / "config.yaml", text));
}

std::string Utf16(const std::string& ascii) {
  std::string wide = "\xFF\xFE";
  for (const char c : ascii) wide += {c, '\0'};
  return wide;
}

TEST_CASE("CPUs may be given as an amount, and namespaces as a list or a name") {
  const Config config =
      Must(Load("reservedCPUs: {coresPerNUMANode: 1}\nsharedCPUs:\n  percent: '10'\n"
                "reservedNamespaces: kube-system\nuncoveredClaims: Refuse"));
  CHECK(config.reserved_amount == CpuAmount{CpuAmount::Unit::kCoresPerNumaNode, 1});
  CHECK(config.shared_amount == CpuAmount{CpuAmount::Unit::kPercent, 10});
  CHECK(config.reserved_namespaces == std::set<std::string>{"kube-system"});
  CHECK(config.uncovered_claims == UncoveredClaims::kRefuse);

  CHECK_THAT(ErrorOf(Load("sharedCPUs: {cpus: 2}")), Contains("exactly one of {cores: N}"));
  CHECK_THAT(ErrorOf(Load("sharedCPUs: {cores: 2, percent: 1}")), Contains("exactly one of"));
  CHECK_THAT(ErrorOf(Load("sharedCPUs: {percent: 10%}")), Contains("whole number from 0 to 99"));
  CHECK_THAT(ErrorOf(Load("reservedNamespaces: [kube-*]")), Contains("list each in full"));
  CHECK_THAT(ErrorOf(Load("reservedNamespaces: [a]")), Contains("set that key too"));
}

TEST_CASE("Every key is read, however the file was saved") {
  const std::string plain =
      "reservedCPUs: 0-1,8\nsharedCPUs: 2\nwholeCores: true\npinning: off\nmixedSharedSet: floor\n"
      "memoryNodes: {2: gpu}\n";
  const std::string windows = absl::StrReplaceAll(plain, {{"\n", "\r\n"}});
  const std::vector<std::string> texts = {
      plain,
      "\xEF\xBB\xBF" + windows,
      Utf16(windows),
      absl::StrReplaceAll(plain, {{"\n", "\r"}}),
      "---\n# cpus\n" + absl::StrReplaceAll(plain, {{"\n", " # why\n\n"}}) + "---\n",
      R"({"reservedCPUs": "0-1, 8", "sharedCPUs": "2", "wholeCores": "True", "pinning": "Off",
          "mixedSharedSet": "floor", "memoryNodes": {"2": "GPU"}})",
      R"(memoryNodes:
  "2": gpu
mixedSharedSet: floor
pinning: false
reservedCPUs:
- 0-1
- 8
sharedCPUs: [2]
wholeCores: yes)"};
  const std::string text = GENERATE_COPY(from_range(texts));
  const Config config = Must(Load(text));
  CHECK(config.reserved_cpus == Cpus("0-1,8"));
  CHECK(config.shared_cpus == Cpus("2"));
  CHECK(config.whole_cores);
  CHECK(config.pinning == Pinning::kOff);
  CHECK(config.mixed_shared_set == MixedSharedSet::kFloor);
  CHECK(config.memory_nodes == MemoryOverrides{{2, MemorySource::kGpu}});
}

TEST_CASE("Nothing, or an empty value, means the default") {
  const Config config = Must(Load(GENERATE("", "# nothing\n", "{}\n", "null\n", "---\n",
                                           "reservedCPUs:\nsharedCPUs: ''\nwholeCores: ~\npinning: "
                                           "' '\nmemoryNodes: {}\nsysfsOverlay: ''",
                                           "sharedCPUs: []")));
  CHECK(config.reserved_cpus.empty());
  CHECK_FALSE(config.shared_cpus.has_value());
  CHECK_FALSE(config.whole_cores);
  CHECK(config.pinning == Pinning::kNri);
}

TEST_CASE("dra-driver-cpu's keys work where they can mean the same") {
  const Config config = Must(Load(
      "apiVersion: v1alpha1\ncpuDeviceMode: grouped\ngroupBy: numanode\nallocator: cpumanager\n"
      "hostnameOverride: worker\nkubeconfig: /etc/config\nexposePCIeRoots: true\n"
      "publishNodeAllocatableResourceMapping: true\n"));
  CHECK(config.hostname_override == "worker");
  CHECK(config.kubeconfig == "/etc/config");
  CHECK(config.publish_node_allocatable_mapping);
}

TEST_CASE("The keys say which levels are published, and whether budgets are") {
  using enum allocator::Level;
  const auto [text, levels, budgets] =
      GENERATE(table<std::string, std::set<allocator::Level>, bool>({
          {"levels: []", {kMachine, kSocket, kNuma}, true},
          {"levels: [NUMA, socket, numa]", {kSocket, kNuma}, true},
          {"levels: machine\nbudgets: false", {kMachine}, false},
          {"groupBy: socket", {kMachine, kSocket, kNuma}, true},
          {"allocator: external", {kNuma}, false},
          {"groupBy: machine\nlevels: [machine]\nallocator: external", {kMachine}, false},
      }));
  const Config config = Must(Load(text));
  CHECK(PublishedLevels(config) == levels);
  CHECK(PublishesBudgets(config) == budgets);
}

TEST_CASE("Keys that contradict each other are refused with the fix") {
  const auto [text, fix] = GENERATE(table<std::string, std::string>({
      {"groupBy: machine", "deviceClassName: machine.dra.cpu"},
      {"groupBy: socket\nlevels: [numa]", "add socket to levels"},
      {"allocator: external\nlevels: [socket]", "remove levels"},
      {"budgets: true\nallocator: external", "remove budgets"},
  }));
  CHECK_THAT(ErrorOf(Load(text)), Contains("config.yaml: ") && Contains(fix));
}

TEST_CASE("A mistake is reported with its line and its fix") {
  const auto [line, fix] = GENERATE(table<std::string, std::string>({
      {"reservedCpus: 0", "did you mean \"reservedCPUs\"?"},
      {"shared: 0", "did you mean \"sharedCPUs\"?"},
      {"whole_core:", "did you mean \"wholeCores\"?"},
      {"sharedCPUs: 0-4000000000", "sharedCPUs: "},
      {"sharedCPUs: [[1]]", "such as 0-3,8"},
      {"sharedCPUs: 3-5", "reservedCPUs and sharedCPUs both hold 3"},
      {"wholeCores: 2", "not true or false"},
      {"pinning: true", "use nri or off"},
      {"memoryNodes: {2: hbm}", "node 2: \"hbm\" is not known; use gpu or"},
      {"memoryNodes: {2-5: gpu}", "not a NUMA node id"},
      {"memoryNodes: {2: gpu, 02: cxl}", "listed twice"},
      {"reservedCPUs: 1", "also set on line 1"},
      {"a: b: c", "cannot read this YAML"},
      {"--- {wholeCores: true}", "second document"},
      {"apiVersion: v2", "use v1alpha1"},
      {"cpuDeviceMode: individual", "cpuConfig.cpuset"},
      {"groupBy: numa", "use numanode or socket or machine"},
      {"levels: [numa, core]", "\"core\" is not known; use machine or socket or numa"},
      {"levels: {numa: true}", "such as [socket, numa]"},
      {"sysfsOverlay: /overlay.yaml", "--host-root"},
  }));
  CHECK_THAT(ErrorOf(Load("reservedCPUs: 0-3\n" + line + "\n")),
             Contains("config.yaml:2: ") && Contains(fix));
}

TEST_CASE("A file that is no configuration is refused") {
  CHECK_THAT(ErrorOf(Load("reservedCPUs:0-3")), Contains("space after the colon"));
  CHECK_THAT(ErrorOf(Load("kubeconfig: \"a\nwholeCores: true\n")), Contains("quote is still open"));
  CHECK_THAT(ErrorOf(Load("memoryNodes:\n\t2: gpu")), Contains("line 2 is indented with a tab"));
  CHECK_THAT(ErrorOf(Load("pinning:\u00A0off\nwholeCores: true")),
             Contains("line 1 has a no-break"));
  CHECK_THAT(ErrorOf(Load("```yaml\npinning: off\n```")), Contains("line 1 is a Markdown fence"));
  CHECK_THAT(ErrorOf(Load(",")), Contains("stray punctuation"));
  CHECK_THAT(ErrorOf(Load(std::string(300'000, '#'))), Contains("config.yaml"));
  CHECK_THAT(ErrorOf(Load(std::string(10'000, '['))), Contains("nested more than 64"));
  CHECK_THAT(ErrorOf(Load("a: &a [*a]")), Contains("nested more than 64"));

  std::string doubling = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) {
    doubling += absl::StrFormat("a%1$d: &a%1$d [*a%2$d, *a%2$d]\n", i, i - 1);
  }
  CHECK_THAT(ErrorOf(Load(doubling)), Contains("with aliases expanded"));
}

TEST_CASE("YAML output quotes the text that a reader would take for something else") {
  const Json value = Must(ParseJson(
      R"({"a": ["0x0F", "4", "off", "", "a: b\n", "dra.cpu/cpu", 4, true, null, [], {}], "2": -1})"));
  CHECK(ToYaml(value) == R"("2": -1
a:
  - "0x0F"
  - "4"
  - "off"
  - ""
  - "a: b\n"
  - dra.cpu/cpu
  - 4
  - true
  - ~
  - []
  - {}
)");
}

}  // namespace
}  // namespace dra_cpu::testing
