#include "tests/driver/enforce/pinned_node.h"

namespace dra_cpu::testing {

SCENARIO("Containers of reserved namespaces run on the reserved CPUs, unless they have a claim") {
  PinnedNode node({.config = {.reserved_cpus = {0, 1}, .reserved_namespaces = {"default"}}});
  node.Prepare(ClaimOf("db", "4"));
  node.Run({.id = "system"});
  node.Run({.id = "tenant", .pod = {.name_space = "team", .uid = "other"}});
  node.Run(HolderOf("db", "holder"));
  CHECK(node.runtime.CpusOf("system") == Cpus("0-1"));
  CHECK(node.runtime.CpusOf("tenant") == Cpus("2-3,5-7"));
  CHECK(node.runtime.CpusOf("holder") == Cpus("4"));

  node.SetOffline({0, 1});
  CHECK(node.Reaches("system", "2-3,5-7"));
}

SCENARIO("In a reserved namespace too, a container keeps the reserved CPUs that it is made with") {
  PinnedNode node({.config = {.reserved_cpus = {0, 1}, .reserved_namespaces = {"default"}}});
  node.Run({.id = "system", .cpus = "1"});
  CHECK(node.runtime.CpusOf("system") == Cpus("1"));
  node.RestartDriver();
  node.Prepare(ClaimOf("db", "4"));
  CHECK(node.runtime.CpusOf("system") == Cpus("1"));
}

SCENARIO("A container keeps the reserved CPUs that it arrives with, and no others") {
  PinnedNode node({.config = {.reserved_cpus = {0, 1}}});
  const bool daemon_is_away = GENERATE(false, true);
  if (daemon_is_away) node.StopDriver();
  node.Run({.id = "inside", .cpus = "1"});
  node.Run({.id = "astride", .cpus = "1-2"});
  node.RestartDriver();
  node.Prepare(ClaimOf("db", "4"));
  CHECK(node.Reaches("astride", "2-3,5-7"));
  CHECK(node.runtime.CpusOf("inside") == Cpus("1"));
}

SCENARIO("A reserved namespace stays off reserved CPUs that an older claim holds") {
  PinnedNode node({.config = {.reserved_cpus = {0, 1}, .reserved_namespaces = {"kube-system"}}});
  node.Run({.id = "system", .pod = {.name_space = "kube-system", .uid = "a"}});
  node.Prepare(ClaimOf("older", "0"));
  CHECK(node.Reaches("system", "1"));
  node.Prepare(ClaimOf("oldest", "1"));
  CHECK(node.Reaches("system", "2-7"));
}

SCENARIO("The pool's requests count what runs on it, beyond any claim") {
  PinnedNode node({.config = {.reserved_cpus = {0}, .reserved_namespaces = {"kube-system"}}});
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run({.id = "plain", .pod = {.uid = "a"}, .request_millis = 250});
  node.Run(
      {.id = "system", .pod = {.name_space = "kube-system", .uid = "b"}, .request_millis = 1000});
  node.Run(HolderOf("db", "exclusive", 2000));
  node.Run(HolderOf("db", "mixed", 2500));
  CHECK(node.Describe().pool_request_millis == 750);

  node.SetPod({.ref = {"default", "pod", "a"}, .request_millis = 3000});
  CHECK(node.Describe().pool_request_millis == 3500);
}

SCENARIO("The daemon may run on the reserved CPUs as well as on the pool") {
  PinnedNode node({.config = {.reserved_cpus = {7}}, .own_pod_uid = "daemon-uid"});
  node.Prepare(ClaimOf("db", "4-5"));
  node.Run({.id = "daemon", .pod = {.uid = "daemon-uid"}});
  node.Run({.id = "plain"});
  CHECK(node.runtime.CpusOf("daemon") == Cpus("0-3,6-7"));
  CHECK(node.runtime.CpusOf("plain") == Cpus("0-3,6"));

  INFO("but not on one that a claim held before it was reserved");
  node.Prepare(ClaimOf("older", "7"));
  CHECK(node.Reaches("daemon", "0-3,6"));
}

}  // namespace dra_cpu::testing
