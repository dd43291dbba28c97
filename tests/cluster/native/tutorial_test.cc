#include "absl/strings/str_replace.h"
#include "tests/cluster/harness/cluster.h"
#include "tests/cluster/harness/fetched.h"
#include "tests/cluster/native/pages.h"

namespace dra_cpu::e2e {
namespace {

using Catch::Contains;

// The first and the last step start and stop a cluster. The test's rig takes its place, with the
// two pods that manifests/demo leaves.
TEST_CASE("The tutorial pins a database, shows its use, and gives the CPU back") {
  Fetched("postgres-image");  // The first time, this takes longer than a step may.
  Cluster cluster;
  cluster.Start({Pod{.name = "plain"}, PodWith("urgent", {})});
  const std::string page = testing::ReadText(SourcePath("docs/tutorial.md"));
  const std::string shortcuts = Commands(Excerpt(page, "## 2.", "Delete the demo's"));
  const auto follow = [&](const std::string& from, const std::string& to) {
    const std::string script =
        absl::StrReplaceAll(shortcuts + Commands(Excerpt(page, from, to)),
                            {{"demo kubectl \"$@\"",
                              "$DRA_CPU_RIG kubectl \"$1\" -n " + cluster.name() + " \"${@:2}\""},
                             {"$PWD/build", BuildDir().native()},
                             {"import demo", "import $DRA_CPU_RIG"}});
    return Run({"env", "--chdir", SourcePath("."), "bash", "-ec", script}).Checked();
  };
  const auto allowed = [](const CpuSet& cpus) {
    return "Cpus_allowed_list:\t" + cpus.ToString() + "\n";
  };
  const CpuSet all = cluster.Online();

  CHECK_THAT(follow("Delete the demo's", "## 3."),
             Contains("LARGEST-NUMA") && Contains("test-node"));
  follow("## 3.", "## 4.");
  const CpuSet held = cluster.CpusOf("postgres");
  CHECK(held.size() == 1);
  CHECK_THAT(follow("## 4.", "## 5."), Catch::StartsWith(allowed(held) + allowed(all - held)) &&
                                           Contains("postgres is on node test-node"));
  CHECK_THAT(follow("## 5.", "## 6."), Contains("tps = ") && Contains("USED") &&
                                           Contains("FOREIGN") && Contains("IDLE") &&
                                           Contains("postgres-cpus-"));
  follow("## 6.", "## 7.");
  CHECK(cluster.SettledCpus("plain", all) == all);
}

}  // namespace
}  // namespace dra_cpu::e2e
