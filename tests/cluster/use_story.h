// A test that runs on either kind of node, and so on both versions of cgroups.
#pragma once

#include "absl/strings/str_cat.h"
#include "tests/cluster/harness/cluster.h"

namespace dra_cpu::e2e {

// Puts a load on a claimed CPU, first from the host and then from the holder.
inline void FindLoadsInTheirColumns(Cluster& cluster) {
  cluster.driver().Upgrade({"metrics.perPod=true"});
  Pod pod = PodWith("app", {});
  pod.containers = {Guaranteed("app", "1")};
  cluster.Start(pod);
  const std::string cpu = cluster.CpusOf("app").ToString();
  const std::string spin =
      "sh -c 'until [ -e /tmp/dra-cpu-enough ]; do :; done' </dev/null >/dev/null 2>&1 &";
  const auto top = [&] {
    return JsonOf(cluster.driver().Command({"top", "-o", "json"}).Checked()).at("claims").at(0);
  };
  const auto await_top = [&](const char* busy, const char* calm) {
    Json row;
    const bool found = Settled(true, [&] {
      row = top();
      return row.value(busy, 0.0) > 0.6 && row.value(calm, 1.0) < 0.35 &&
             row.value("idle", 1.0) < 0.1;
    });
    CAPTURE(busy, row);
    CHECK(found);
    CHECK(row.at("remoteMemory") >= 0);
  };

  cluster.Defer([&] { cluster.rig().Shell("touch /tmp/dra-cpu-enough"); });
  cluster.rig().Shell(absl::StrCat("rm -f /tmp/dra-cpu-enough; taskset -c ", cpu, " ", spin));
  await_top("foreign", "used");
  cluster.rig().Shell("touch /tmp/dra-cpu-enough");
  cluster.Kubectl({"exec", "app", "--", "sh", "-c", spin});
  await_top("used", "foreign");

  const std::string claim = TextAt(cluster.ClaimOf("app"), "metadata", "name");
  const std::string metrics = cluster.driver().Fetch("/metrics").Checked();
  for (const char* use : {"used", "foreign"}) {
    const std::string series =
        absl::StrCat("dra_cpu_claimed_seconds_total{claim=\"", claim, "\",namespace=\"",
                     cluster.name(), R"(",pod="app",use=")", use, "\"} ");
    REQUIRE_THAT(metrics, Catch::Contains(series));
    CHECK(std::stod(metrics.substr(metrics.find(series) + series.size())) > 0.5);
  }
  cluster.Delete({"app"});
}

}  // namespace dra_cpu::e2e
